#include "bindings/value.h"

#include "bindings/native.h"

#include <inttypes.h>
#include <math.h>

static bool test_float(lua_State *L, int index, DType dtype, Value *value) {
    if (lua_isinteger(L, index)) {
        value->i = lua_tointeger(L, index);
        values_cast(value, DTYPE_I64, dtype, 1);
    } else {
        value->f = lua_tonumber(L, index);
    }
    uint64_t rounded = value_bits(*value, dtype);
    values_load(value, dtype, &rounded, 1, 1);
    return true;
}

static bool test_integer(lua_State *L, int index, DType dtype, Value *value) {
    int whole = 0;
    value->i = lua_tointegerx(L, index, &whole);
    if (dtype != DTYPE_U64)
        return whole && value->i >= dtype_min(dtype) && value->i <= (int64_t)dtype_max(dtype);
    if (lua_isinteger(L, index)) return true;
    double x = lua_tonumber(L, index);
    if (!(x >= 0 && x < 0x1p64 && x == floor(x))) return false;
    value->u = (uint64_t)x;
    return true;
}

bool test_value(lua_State *L, int index, DType dtype, Value *value) {
    if (lua_isboolean(L, index)) {
        value->u = lua_toboolean(L, index);
        values_cast(value, DTYPE_BOOL, dtype, 1);
        return true;
    }
    if (lua_type(L, index) != LUA_TNUMBER) return false;
    return dtype_is_float(dtype) ? test_float(L, index, dtype, value) : test_integer(L, index, dtype, value);
}

Value check_value(lua_State *L, int index, const char *what, DType dtype) {
    Value value = {0};
    if (test_value(L, index, dtype, &value)) return value;
    if (lua_type(L, index) != LUA_TNUMBER) raise_expected(L, index, what, "a number");
    raise_error(L, "%s is %s, out of range for %s, which holds the integers from %" PRId64 " to %" PRIu64,
                what, push_description(L, index), dtype_name(dtype), dtype_min(dtype), dtype_max(dtype));
}

void push_value(lua_State *L, DType dtype, Value value) {
    if (dtype_is_float(dtype))
        lua_pushnumber(L, value.f);
    else if (dtype == DTYPE_BOOL)
        lua_pushboolean(L, value.u != 0);
    else
        lua_pushinteger(L, value.i);
}

DType check_dtype(lua_State *L, int index) {
    return (DType)check_name(L, index, "dtype", dtype_names);
}

static int dtype_info(lua_State *L) {
    static const char *const kinds[] = {"float", "signed", "unsigned", "bool"};
    DType dtype = check_dtype(L, 1);
    const DTypeInfo *info = &dtype_infos[dtype];
    lua_newtable(L);
    set_integer(L, "size", info->size);
    set_string(L, "kind", kinds[info->kind]);
    if (info->kind == KIND_FLOAT) {
        set_number(L, "epsilon", ldexp(1, -info->mantissa_bits - 1));
        set_number(L, "tiny", ldexp(1, dtype_min_exponent(dtype)));
        set_number(L, "min", -dtype_largest(dtype));
        set_number(L, "max", dtype_largest(dtype));
    } else {
        set_integer(L, "min", dtype_min(dtype));
        set_integer(L, "max", (int64_t)dtype_max(dtype));
    }
    return 1;
}

void open_values(lua_State *L) {
    static const luaL_Reg functions[] = {{"dtype_info", dtype_info}, {NULL, NULL}};
    register_functions(L, functions);
    lua_createtable(L, DTYPE_COUNT, 0);
    for (int i = 0; i < DTYPE_COUNT; i++) {
        lua_pushstring(L, dtype_names[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "dtypes");
}
