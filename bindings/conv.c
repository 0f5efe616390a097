/* gpu.conv1d, gpu.conv2d and gpu.conv3d */
#include "ops/conv/conv.h"

#include "bindings/impl.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"

#include <inttypes.h>
#include <string.h>

enum { X = 1, W, OPTIONS };

/* Pushes what an option says of one axis: the option itself, unless it is a list with an item for each. */
static void push_for_axis(lua_State *L, const char *name, int axis, int axes) {
    if (!push_option(L, OPTIONS, name)) lua_pushnil(L);
    if (!lua_istable(L, -1)) return;
    int64_t count = check_list(L, lua_gettop(L), name);
    if (axes == 1 && count == 2 && strcmp(name, "padding") == 0) return; /* the only axis's pair */
    if (count != axes)
        raise_error(L, "%s must be a number or a list of %d, got a list of %" PRId64, name, axes, count);
    lua_rawgeti(L, -1, axis + 1);
    lua_remove(L, -2);
}

/* Pops an integer that is at least `least`, which nil also stands for. */
static int64_t pop_step(lua_State *L, const char *name, int64_t least) {
    int64_t step = lua_isnil(L, -1) ? least : check_integer_in(L, -1, name, least, CONV_MAX_STEP);
    lua_pop(L, 1);
    return step;
}

static ConvSpacing check_spacing(lua_State *L, int axis, int axes) {
    ConvSpacing spacing;
    push_for_axis(L, "stride", axis, axes);
    spacing.stride = pop_step(L, "stride", 1);
    push_for_axis(L, "dilation", axis, axes);
    spacing.dilation = pop_step(L, "dilation", 1);
    push_for_axis(L, "padding", axis, axes);
    if (!lua_istable(L, -1)) {
        spacing.before = spacing.after = pop_step(L, "padding", 0);
        return spacing;
    }
    int64_t count = check_list(L, lua_gettop(L), "padding");
    if (count != 2)
        raise_error(L, "a padding must be a number or {before, after}, got a list of %" PRId64, count);
    lua_rawgeti(L, -1, 1);
    spacing.before = pop_step(L, "padding", 0);
    lua_rawgeti(L, -1, 2);
    spacing.after = pop_step(L, "padding", 0);
    lua_pop(L, 1);
    return spacing;
}

static const Tensor *push_result(lua_State *L, const Tensor *x, const Tensor *w, const ConvOptions *options) {
    Tensor layout;
    check_status(L, conv_result(x, w, options, &layout));
    Tensor *out = push_tensor(L, layout.shape, layout.dtype, tensor_device(x));
    memcpy(out->strides, layout.strides, sizeof layout.strides);
    return out;
}

static int conv(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_options(L, OPTIONS,
                  (const char *[]){"bias", "stride", "padding", "dilation", "groups", "out", "impl",
                                   "precision", NULL});
    const Tensor *x = check_tensor(L, X, "x"), *w = check_tensor(L, W, "w");
    Choice choice = option_impl(L, OPTIONS, &conv_op, tensor_device(x));
    ConvOptions options = {
        .axes = function_variant(L),
        .groups = option_integer(L, OPTIONS, "groups", 1, 1, INT32_MAX),
        .precision = option_name(L, OPTIONS, "precision", PRECISION_IEEE, precision_names),
    };
    for (int axis = 0; axis < options.axes; axis++)
        options.spacing[axis] = check_spacing(L, axis, options.axes);

    const Tensor *bias = push_tensor_option(L, OPTIONS, "bias");
    const Tensor *out = push_tensor_option(L, OPTIONS, "out");
    if (!out) out = push_result(L, x, w, &options);
    CHECK_RETRYING(L, op_conv(&choice, out, x, w, bias, &options));
    return 1;
}

void open_conv(lua_State *L) {
    register_variant(L, "conv1d", conv, 1);
    register_variant(L, "conv2d", conv, 2);
    register_variant(L, "conv3d", conv, 3);
}
