/* gpu.empty, gpu.zeros and the rest of the functions that make a tensor from nothing. */
#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "bindings/value.h"
#include "core/util.h"
#include "cpu/cpu.h"
#include "cuda/kernel.h"
#include "ops/map/copy.h"
#include "ops/map/map.h"

#include <math.h>

static const char *const OPTIONS[] = {CONSTRUCTOR_OPTIONS, NULL};

static bool poison_empty_tensors;

static DType option_dtype(lua_State *L, int options, DType preset) {
    return traced_dtype((DType)option_name(L, options, "dtype", (int)preset, dtype_names));
}

Tensor *push_constructed(lua_State *L, Shape shape, DType dtype, int options) {
    dtype = option_dtype(L, options, dtype);
    GuardSide guard = option_guard(L, options);
    bool pinned = option_boolean(L, options, "pinned", false);
    if (guard && pinned) raise_error(L, "a tensor cannot be both pinned and guarded");
    if (guard) return push_guarded_tensor(L, shape, dtype, option_device(L, options), guard);
    if (!pinned) return push_tensor(L, shape, dtype, option_device(L, options));
    if (push_option(L, options, "device")) {
        if (check_device(L, -1) != cpu_device())
            raise_error(L, "only host memory is pinned: use device = \"cpu\"");
        lua_pop(L, 1);
    }
    return push_pinned_tensor(L, shape, dtype);
}

static Value small_integer(int64_t n, DType dtype) {
    Value value = {.i = n};
    values_cast(&value, DTYPE_I64, dtype, 1);
    return value;
}

static int empty(lua_State *L) {
    Shape shape = check_shape(L, 1, "the shape");
    check_options(L, 2, OPTIONS);
    const Tensor *tensor = push_constructed(L, shape, DTYPE_F32, 2);
    if (poison_empty_tensors) {
        LaunchObserver *observer = launch_observer;
        launch_observer = NULL; /* the fill is the judge's, and no launch of the script's */
        Status status = op_poison(tensor);
        launch_observer = observer;
        check_status(L, status);
    }
    tensor->storage->blank = !tensor->storage->pinned; /* which a GPU may write through its mapping */
    return 1;
}

/* zeros and ones: the variant is the value. */
static int constant(lua_State *L) {
    Shape shape = check_shape(L, 1, "the shape");
    check_options(L, 2, OPTIONS);
    const Tensor *tensor = push_constructed(L, shape, DTYPE_F32, 2);
    check_status(L, op_fill(tensor, small_integer(function_variant(L), tensor->dtype)));
    return 1;
}

static int full(lua_State *L) {
    Shape shape = check_shape(L, 1, "the shape");
    check_options(L, 3, OPTIONS);
    DType dtype = option_dtype(L, 3, lua_isboolean(L, 2) ? DTYPE_BOOL : DTYPE_F32);
    Value value = check_value(L, 2, "the value", dtype);
    check_status(L, op_fill(push_constructed(L, shape, dtype, 3), value));
    return 1;
}

static int eye(lua_State *L) {
    int64_t rows = check_integer_in(L, 1, "the size", 0, INT64_MAX);
    int options = lua_type(L, 2) == LUA_TNUMBER ? 3 : 2;
    int64_t columns = options == 3 ? check_integer_in(L, 2, "the number of columns", 0, INT64_MAX) : rows;
    check_options(L, options, OPTIONS);
    const Tensor *matrix = push_constructed(L, (Shape){2, {rows, columns}}, DTYPE_F32, options);
    Tensor diagonal = {
        matrix->storage, matrix->dtype, {1, {min_i64(rows, columns)}}, {columns + 1}, matrix->offset};
    check_status(L, op_fill(matrix, small_integer(0, matrix->dtype)));
    check_status(L, op_fill(&diagonal, small_integer(1, matrix->dtype)));
    return 1;
}

/* How many of first, first + step ... do not pass `last`, or pass it only by rounding. */
static int64_t sequence_length(lua_State *L, DType working, Value first, Value last, Value step) {
    double count = 0;
    if (working == DTYPE_F64) {
        if (!isfinite(first.f) || !isfinite(last.f) || !isfinite(step.f))
            raise_error(L, "first, last and step must be finite");
        double steps = (last.f - first.f) / step.f;
        count = fmax(floor(steps + 1e-15 * fmin((fabs(first.f) + fabs(last.f)) / fabs(step.f), 1e12)) + 1, 0);
    } else if (step.i > 0 ? first.i <= last.i : first.i >= last.i) {
        uint64_t steps = step.i > 0 ? (last.u - first.u) / step.u : (first.u - last.u) / (0 - step.u);
        count = (double)steps + 1;
    }
    if (count > 0x1p53) raise_error(L, "the range is too large: it has %g elements", count);
    return (int64_t)count;
}

static int arange(lua_State *L) {
    if (lua_istable(L, 3)) {
        lua_pushnil(L);
        lua_insert(L, 3);
    }
    check_options(L, 4, OPTIONS);
    if (lua_isnil(L, 3)) {
        lua_pushinteger(L, 1);
        lua_replace(L, 3);
    }
    DType dtype = option_dtype(L, 4, DTYPE_F32), working = dtype_is_float(dtype) ? DTYPE_F64 : DTYPE_I64;
    check_value(L, 1, "first", dtype);
    check_value(L, 2, "last", dtype);
    Value first = check_value(L, 1, "first", working), last = check_value(L, 2, "last", working);
    Value step = check_value(L, 3, "step", working);
    if (check_number(L, 3, "step") == 0) raise_error(L, "step must not be 0");
    Shape shape = {1, {sequence_length(L, working, first, last, step)}};
    check_status(L, op_sequence(push_constructed(L, shape, dtype, 4), working, first, step));
    return 1;
}

static bool starts_with_boolean(lua_State *L, int index) {
    lua_pushvalue(L, index);
    for (int depth = 0; depth < MAX_RANK && lua_istable(L, -1); depth++)
        lua_rawgeti(L, -1, 1);
    return lua_isboolean(L, -1);
}

static int tensor(lua_State *L) {
    check_options(L, 2, OPTIONS);
    const Tensor *source = test_tensor(L, 1, "the data");
    if (source && tracing) return trace_divert(L);
    if (!source)
        source = push_tensor_of_table(L, 1,
                                      option_dtype(L, 2, starts_with_boolean(L, 1) ? DTYPE_BOOL : DTYPE_F32));
    const Tensor *copy = push_constructed(L, source->shape, source->dtype, 2);
    check_status(L, device_may_wait(tensor_device(copy))); /* on the CPU too, so that scripts behave alike */
    CHECK_RETRYING(L, op_copy(copy, source));
    return 1;
}

static int poison(lua_State *L) {
    check_status(L, op_poison(check_tensor(L, 1, "the tensor")));
    return 0;
}

static int poison_empty(lua_State *L) {
    bool before = poison_empty_tensors;
    poison_empty_tensors = check_boolean(L, 1, "the setting");
    lua_pushboolean(L, before);
    return 1;
}

void open_constructors(lua_State *L) {
    static const luaL_Reg functions[] = {{"empty", empty},
                                         {"full", full},
                                         {"eye", eye},
                                         {"arange", arange},
                                         {"tensor", tensor},
                                         {"poison", poison},
                                         {"poison_empty", poison_empty},
                                         {NULL, NULL}};
    register_functions(L, functions);
    register_variant(L, "zeros", constant, 0);
    register_variant(L, "ones", constant, 1);
}
