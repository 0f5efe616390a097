/* Operators and elementwise methods. */
#include "ops/map/map.h"

#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "bindings/value.h"

#include <math.h>

/* Whether a number among the arguments rounds to NaN, as a large one does in a dtype with no infinity. */
static bool has_number_beyond(lua_State *L, int count, DType dtype) {
    Value value;
    for (int i = 1; i <= count; i++)
        if (test_value(L, i, dtype, &value) && isnan(value.f)) return true;
    return false;
}

/* A number takes the tensors' dtype. One that an integer dtype cannot hold may still be compared, as f64.
 * One that is too large for e4m3 is used as an f32, so that t:clamp(0, math.huge) is not all NaN. */
static DType working_dtype(lua_State *L, MapFunction function, DType dtype) {
    if (dtype_infos[dtype].no_infinity && has_number_beyond(L, map_infos[function].arity, dtype))
        return DTYPE_F32;
    Value unused;
    if (map_infos[function].yields == YIELDS_BOOL && lua_type(L, 2) == LUA_TNUMBER &&
        !test_value(L, 2, dtype, &unused))
        return DTYPE_F64;
    return map_working_dtype(function, dtype);
}

static int apply(lua_State *L, MapFunction function) {
    if (tracing) return trace_divert(L);
    int arity = map_infos[function].arity;
    MapInput inputs[MAP_MAX_INPUTS] = {0};
    const Tensor *first = NULL;
    Shape shape = {0};
    DType dtype = DTYPE_F32;
    for (int i = 0; i < arity; i++) {
        const Tensor *tensor = inputs[i].tensor = test_tensor(L, 1 + i, map_input_names[i]);
        if (!tensor) continue;
        if (function != MAP_WHERE || i > 0) dtype = tensor->dtype;
        if (!first) {
            first = tensor;
            shape = tensor->shape;
        } else if (!shape_equal(shape, tensor->shape)) {
            check_status(L, shape_broadcast(shape, tensor->shape, &shape));
        }
    }
    if (!first) raise_expected(L, 1, map_input_names[0], "a tensor");

    DType working = working_dtype(L, function, dtype);
    for (int i = 0; i < arity; i++) {
        if (inputs[i].tensor) continue;
        if (lua_type(L, 1 + i) != LUA_TNUMBER && !lua_isboolean(L, 1 + i))
            raise_expected(L, 1 + i, map_input_names[i], "a tensor or a number");
        inputs[i].constant = check_value(L, 1 + i, map_input_names[i], working);
    }
    DType result = map_result_dtype(function, map_working_dtype(function, dtype));
    const Tensor *out = push_tensor(L, shape, result, tensor_device(first));
    check_status(L, op_map(function, working, out, inputs));
    return 1;
}

static int call_operator(lua_State *L) {
    return apply(L, (MapFunction)function_variant(L));
}

static int call_method(lua_State *L) {
    MapFunction function = (MapFunction)function_variant(L);
    check_argument_count(L, map_infos[function].arity);
    return apply(L, function);
}

/* Either bound may be nil. */
static int tensor_clamp(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_argument_count(L, 3);
    if (lua_isnil(L, 3)) return apply(L, MAP_MAXIMUM);
    if (lua_isnil(L, 2)) {
        lua_remove(L, 2);
        return apply(L, MAP_MINIMUM);
    }
    if (lua_type(L, 2) == LUA_TNUMBER && lua_type(L, 3) == LUA_TNUMBER && lua_compare(L, 3, 2, LUA_OPLT))
        raise_error(L, "lo is %g, which is above hi, %g", lua_tonumber(L, 2), lua_tonumber(L, 3));
    return apply(L, MAP_CLAMP);
}

static int tensor_gelu(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_tensor(L, 1, "the tensor");
    check_options(L, 2, (const char *[]){"approximate", NULL});
    bool by_tanh = option_name(L, 2, "approximate", 0, (const char *[]){"none", "tanh", NULL});
    return apply(L, by_tanh ? MAP_GELU_TANH : MAP_GELU);
}

/* Lua would turn their result into one boolean. */
static int refuse_order(lua_State *L) {
    raise_error(L, "tensors are compared with t:lt(x), t:le(x), t:gt(x) and t:ge(x), or by way of t:item()");
}

/* Puts the functions whose names start with "__", or those whose names do not, in the table on top. */
static void register_named(lua_State *L, bool operators) {
    for (int function = 0; function < MAP_FUNCTION_COUNT; function++) {
        const char *name = map_infos[function].name;
        if (name && (name[0] == '_') == operators)
            register_variant(L, name, operators ? call_operator : call_method, function);
    }
}

void open_map(lua_State *L) {
    push_tensor_metatable(L);
    register_named(L, true);
    register_functions(L, (const luaL_Reg[]){{"__lt", refuse_order}, {"__le", refuse_order}, {NULL, NULL}});
    push_tensor_methods(L);
    register_named(L, false);
    register_functions(L, (const luaL_Reg[]){{"clamp", tensor_clamp}, {"gelu", tensor_gelu}, {NULL, NULL}});
    lua_pop(L, 2);
    register_variant(L, "where", call_method, MAP_WHERE);
}
