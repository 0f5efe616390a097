#include "bindings/parameters.h"

#include "bindings/bytes.h"
#include "bindings/streams.h"
#include "bindings/tensor.h"
#include "bindings/value.h"
#include "ops/graph.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

Parameter check_parameter(lua_State *L) {
    static const char *const kinds[] = {"number", "pointer", "struct", "integer", "untyped", "stream", NULL};
    int table = lua_gettop(L);
    Parameter parameter = {.kind = option_name(L, table, "kind", PARAMETER_UNTYPED, kinds),
                           .dtype = option_name(L, table, "dtype", DTYPE_COUNT, dtype_names),
                           .size = option_integer(L, table, "size", 0, 0, INT32_MAX),
                           .alignment = option_integer(L, table, "alignment", 1, 1, INT32_MAX)};
    if (parameter.kind == PARAMETER_NUMBER && parameter.dtype == DTYPE_COUNT)
        raise_error(L, "a parameter that is a number needs a dtype");
    lua_getfield(L, table, "label");
    snprintf(parameter.label, sizeof parameter.label, "%s", check_string(L, -1, "label"));
    lua_pop(L, 1);
    return parameter;
}

static inline void use_device(lua_State *L, const Parameter *parameter, Device *own, Device **device) {
    if (own->kind != DEVICE_CUDA && parameter->on_host) return;
    if (*device && own != *device)
        raise_error(L, "%s is on %s%s, and the arguments before it are on %s%s", parameter->label,
                    own->described ? "a described " : "", own->label,
                    (*device)->described ? "a described " : "", (*device)->label);
    *device = own;
}

static inline void use_storage(lua_State *L, const Parameter *parameter, Storage *storage, Device **device) {
    Device *own = storage->device;
    if (storage->freed) raise_error(L, "%s points to a tensor that has been freed", parameter->label);
    use_device(L, parameter, own, device);
    check_status(L, storage_use(storage, true));
    if (!storage->guard.moved) storage->anchored = true; /* a kernel may store the pointer for another */
    if (own->recording) check_status(L, graph_hold(own->recording, storage));
}

/* `dtypes` has a bit for each dtype that the memory may be taken for. */
static uint64_t check_address(lua_State *L, const Parameter *parameter, uint64_t address, unsigned dtypes) {
    if (parameter->dtype != DTYPE_COUNT && !(dtypes >> parameter->dtype & 1))
        raise_error(L, "%s must be a tensor of %s, got one of %s", parameter->label,
                    dtype_name(parameter->dtype), dtype_name(__builtin_ctz(dtypes)));
    if (address & (parameter->alignment - 1))
        raise_error(L, "%s must start at a multiple of %d bytes, and starts %d past one", parameter->label,
                    (int)parameter->alignment, (int)(address & (parameter->alignment - 1)));
    return address;
}

static void check_layout(lua_State *L, const Tensor *tensor, Parameter *parameter) {
    if (!tensor_is_contiguous(tensor))
        raise_error(
            L, "%s is not contiguous: pass t:contiguous(), or t:pointer() if the kernel knows its strides",
            parameter->label);
    check_address(L, parameter, (uintptr_t)tensor_data(tensor), 1U << tensor->dtype);
    parameter->passed = tensor;
    parameter->passed_when = tensors_collected;
}

static uint64_t check_pointer(lua_State *L, int index, Parameter *parameter, Device **device) {
    const Tensor *tensor = test_tensor(L, index, parameter->label);
    if (tensor) {
        use_storage(L, parameter, tensor->storage, device);
        check_layout(L, tensor, parameter);
        return (uintptr_t)tensor_data(tensor);
    }
    if (!lua_isinteger(L, index)) raise_expected(L, index, parameter->label, "a tensor");
    uint64_t address = lua_tointeger(L, index);
    if (address == 0) return 0;
    Storage *storage = storage_at(address);
    if (!storage) raise_expected(L, index, parameter->label, "a tensor, the t:pointer() of a live one, or 0");
    use_storage(L, parameter, storage, device);
    /* A described device gives all its tensors one address, so it may be another's that was found. */
    return check_address(L, parameter, address, storage->device->described ? ~0U : storage->exposed_as);
}

/* The tensor that this parameter had last time, whose layout needs no second look. */
static bool test_same_tensor(lua_State *L, int index, Parameter *parameter, Device **device) {
    const Tensor *tensor = parameter->passed;
    if (!tensor || parameter->passed_when != tensors_collected || lua_touserdata(L, index) != tensor)
        return false;
    use_storage(L, parameter, tensor->storage, device);
    parameter->word = (uintptr_t)tensor_data(tensor);
    return true;
}

/* An int or a float in range, which most numbers are, without the general conversion's cost. */
static bool test_common(lua_State *L, int index, DType dtype, uint64_t *word) {
    if (dtype == DTYPE_I32 && lua_isinteger(L, index)) {
        int64_t integer = lua_tointeger(L, index);
        *word = integer;
        return integer >= INT32_MIN && integer <= INT32_MAX;
    }
    if (dtype != DTYPE_F32 || lua_type(L, index) != LUA_TNUMBER) return false;
    double x = lua_tonumber(L, index);
    if (!(fabs(x) <= 0x1p53)) return false; /* a larger integer would be rounded twice */
    float single = (float)x;
    memcpy(word, &single, sizeof single);
    return true;
}

static uint64_t check_scalar(lua_State *L, int index, const char *label, DType dtype) {
    Value value = check_value(L, index, label, dtype);
    if (dtype_is_float(dtype)) {
        if (fpclassify(value.f) != fpclassify(lua_tonumber(L, index)) && !isfinite(value.f))
            raise_error(L, "%s is %s, out of range for %s", label, push_description(L, index),
                        dtype_name(dtype));
        return value_bits(value, dtype);
    }
    /* Elsewhere a negative integer stands for a u64's bits. Here it would be a size gone wrong. */
    if (dtype == DTYPE_U64 && lua_isinteger(L, index) && value.i < 0)
        raise_error(L, "%s is %" PRId64 ", out of range for u64; from 2^63 up, pass a float or gpu.bytes",
                    label, value.i);
    return value.u; /* little-endian, so the narrower integers are its first bytes */
}

/* With no type to go by, the value's own decides: 2 is an integer and 2.0 a float. */
static uint64_t check_untyped(lua_State *L, int index, Parameter *parameter, Device **device) {
    static const DType signed_of[] = {[1] = DTYPE_I8, [2] = DTYPE_I16, [4] = DTYPE_I32, [8] = DTYPE_I64},
                       float_of[] = {[1] = DTYPE_U8, [2] = DTYPE_F16, [4] = DTYPE_F32, [8] = DTYPE_F64};
    int64_t size = parameter->size, integer = lua_tointeger(L, index);
    if (size != 1 && size != 2 && size != 4 && size != 8)
        raise_expected(L, index, parameter->label, "a gpu.bytes");
    bool is_integer = lua_isinteger(L, index) || lua_isboolean(L, index);
    if (size == 8 && (lua_isuserdata(L, index) || (is_integer && storage_at(integer))))
        return check_pointer(L, index, parameter, device);
    if (!is_integer && parameter->kind == PARAMETER_UNTYPED)
        return check_scalar(L, index, parameter->label, float_of[size]);
    bool negative = lua_tonumber(L, index) < 0;
    return check_scalar(L, index, parameter->label, negative ? signed_of[size] : dtype_bits(signed_of[size]));
}

static void *check_raw(lua_State *L, const Bytes *bytes, const Parameter *parameter, Device **device) {
    if (bytes->size != parameter->size)
        raise_error(L, "%s takes %" PRId64 " bytes, got %" PRId64, parameter->label, parameter->size,
                    bytes->size);
    for (int i = 0; i < bytes->storage_count; i++)
        use_storage(L, parameter, bytes->storages[i], device);
    return bytes->data;
}

static uint64_t check_stream(lua_State *L, int index, const Parameter *parameter, Device **device) {
    if (lua_isnil(L, index) || (lua_isinteger(L, index) && lua_tointeger(L, index) == 0)) return 0;
    Device *own = NULL;
    Stream *stream = check_stream_handle(L, index, parameter->label, &own);
    use_device(L, parameter, own, device);
    return (uintptr_t)stream;
}

/* Out of line, so that the loop over the usual arguments keeps its variables in registers. */
__attribute__((noinline)) static void *check_argument(lua_State *L, int index, Parameter *parameter,
                                                      Device **device) {
    const Bytes *bytes = parameter->kind == PARAMETER_POINTER ? NULL : test_bytes(L, index);
    if (bytes) return check_raw(L, bytes, parameter, device);
    switch (parameter->kind) {
    case PARAMETER_NUMBER:
        if (parameter->dtype == DTYPE_U64 && test_tensor(L, index, parameter->label))
            raise_expected(L, index, parameter->label, "a number, or a gpu.texture(t) for a texture object");
        parameter->word = check_scalar(L, index, parameter->label, parameter->dtype);
        break;
    case PARAMETER_POINTER: parameter->word = check_pointer(L, index, parameter, device); break;
    case PARAMETER_INTEGER:
    case PARAMETER_UNTYPED: parameter->word = check_untyped(L, index, parameter, device); break;
    case PARAMETER_STREAM: parameter->word = check_stream(L, index, parameter, device); break;
    case PARAMETER_STRUCT: raise_expected(L, index, parameter->label, "a gpu.bytes or a gpu.tensor_map");
    }
    return &parameter->word;
}

void check_arguments(lua_State *L, int first, int count, Parameter *parameters, void **arguments,
                     Device **device) {
    for (int i = 0; i < count; i++) {
        Parameter *parameter = &parameters[i];
        bool is_usual = parameter->kind == PARAMETER_NUMBER
                            ? test_common(L, first + i, parameter->dtype, &parameter->word)
                            : test_same_tensor(L, first + i, parameter, device);
        arguments[i] = is_usual ? &parameter->word : check_argument(L, first + i, parameter, device);
    }
}
