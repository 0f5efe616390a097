/* The methods that copy, cast, move and fill. */
#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "bindings/value.h"
#include "core/view.h"
#include "ops/map/copy.h"
#include "ops/map/map.h"

#include <string.h>

static int push_copy(lua_State *L, const Tensor *source, DType dtype, Device *device) {
    const Tensor *copy = push_tensor(L, source->shape, dtype, device);
    CHECK_RETRYING(L, op_copy(copy, source));
    return 1;
}

static int tensor_clone(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *source = check_tensor(L, 1, "the tensor");
    check_argument_count(L, 1);
    return push_copy(L, source, source->dtype, tensor_device(source));
}

static int tensor_contiguous(lua_State *L) {
    check_argument_count(L, 1);
    return tensor_is_contiguous(check_tensor(L, 1, "the tensor")) ? 1 : tensor_clone(L);
}

/* N,C,H,W as ever, but stored with C innermost. */
static int tensor_channels_last(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *source = check_tensor(L, 1, "the tensor");
    check_argument_count(L, 1);
    int rank = source->shape.rank;
    if (rank < 3)
        raise_error(L, "the tensor must be N x C x spatial sizes, but is %s", shape_text(source->shape).text);
    Tensor stored = *source;
    for (int d = 1; d < rank - 1; d++)
        view_transpose(&stored, d, d + 1);
    if (tensor_is_contiguous(&stored)) return 1;
    Tensor *copy = push_tensor(L, stored.shape, stored.dtype, tensor_device(source));
    for (int d = rank - 1; d > 1; d--)
        view_transpose(copy, d - 1, d);
    check_status(L, op_copy(copy, source));
    return 1;
}

/* t:to("f64"), t:to("cpu"), t:to("cpu", "f64") or t:to{dtype =, device =}. */
static int tensor_to(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *source = check_tensor(L, 1, "the tensor");
    DType dtype = source->dtype;
    Device *device = tensor_device(source);
    if (lua_istable(L, 2)) {
        check_options(L, 2, (const char *[]){"dtype", "device", NULL});
        dtype = (DType)option_name(L, 2, "dtype", (int)dtype, dtype_names);
        return push_copy(L, source, dtype, push_option(L, 2, "device") ? check_device(L, -1) : device);
    }
    check_argument_count(L, 3);
    for (int i = 2; i == 2 || (i == 3 && !lua_isnil(L, i)); i++) {
        const char *name = check_string(L, i, "the dtype or device");
        if (name[0] == 'c' || strncmp(name, "gpu", 3) == 0 || strncmp(name, "emu", 3) == 0)
            device = check_device(L, i); /* no dtype starts so */
        else
            dtype = check_dtype(L, i);
    }
    return push_copy(L, source, dtype, device);
}

void assign_value(lua_State *L, const Tensor *out, int index) {
    const Tensor *source = test_tensor(L, index, "the source");
    if (lua_istable(L, index)) {
        check_status(L, device_may_wait(tensor_device(out)));
        source = push_tensor_of_table(L, index, out->dtype);
    }
    if (source)
        CHECK_RETRYING(L, op_copy(out, source));
    else
        check_status(L, op_fill(out, check_value(L, index, "the value", out->dtype)));
}

static int tensor_copy(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *out = check_tensor(L, 1, "the tensor");
    check_options(L, 3, (const char *[]){"async", NULL});
    bool async = option_boolean(L, 3, "async", false);
    const Tensor *source = lua_istable(L, 2) && !async ? NULL : check_tensor(L, 2, "the source");
    if (async)
        CHECK_RETRYING(L, op_copy_async(out, source));
    else
        assign_value(L, out, 2);
    lua_settop(L, 1);
    return 1;
}

static int tensor_fill(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *out = check_tensor(L, 1, "the tensor");
    check_argument_count(L, 2);
    check_status(L, op_fill(out, check_value(L, 2, "the value", out->dtype)));
    lua_settop(L, 1);
    return 1;
}

void open_copies(lua_State *L) {
    static const luaL_Reg methods[] = {{"clone", tensor_clone},
                                       {"contiguous", tensor_contiguous},
                                       {"channels_last", tensor_channels_last},
                                       {"to", tensor_to},
                                       {"copy", tensor_copy},
                                       {"fill", tensor_fill},
                                       {NULL, NULL}};
    register_tensor_methods(L, methods);
}
