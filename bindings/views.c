/* The methods that give another view of the same storage, or a copy where strides cannot say it. */
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "bindings/value.h"
#include "core/view.h"
#include "ops/map/copy.h"

#include <inttypes.h>

/* The shape at `index` for the elements of `tensor`. One size may be -1: whatever is left. */
static Shape check_new_shape(lua_State *L, int index, const Tensor *tensor) {
    Shape given = check_sizes(L, index, "the shape"), shape = given;
    int open = 0;
    while (open < shape.rank && shape.sizes[open] != -1)
        open++;
    if (open < shape.rank) shape.sizes[open] = 1;
    check_status(L, shape_check(shape));
    int64_t count = tensor_count(tensor);
    if (open < shape.rank && shape_count(shape) > 0) shape.sizes[open] = count / shape_count(shape);
    if (shape_count(shape) != count)
        raise_error(L, "the tensor is %s, and its %" PRId64 " elements do not make %s",
                    shape_text(tensor->shape).text, count, shape_text(given).text);
    return shape;
}

static int tensor_view(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    Shape shape = check_new_shape(L, 2, &view);
    check_argument_count(L, 2);
    if (!view_reshape(&view, shape))
        raise_error(L,
                    "this %s tensor is not contiguous, and cannot be seen as %s without a copy: use reshape",
                    shape_text(view.shape).text, shape_text(shape).text);
    push_view(L, &view);
    return 1;
}

static int push_reshaped(lua_State *L, const Tensor *tensor, Shape shape) {
    if (view_reshape(push_view(L, tensor), shape)) return 1;
    Tensor *copy = push_tensor(L, tensor->shape, tensor->dtype, tensor_device(tensor));
    check_status(L, op_copy(copy, tensor));
    view_reshape(copy, shape);
    return 1;
}

static int tensor_reshape(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    Shape shape = check_new_shape(L, 2, tensor);
    check_argument_count(L, 2);
    return push_reshaped(L, tensor, shape);
}

static int tensor_flatten(lua_State *L) {
    if (tracing) return trace_divert(L);
    Tensor view = *check_tensor(L, 1, "the tensor");
    check_argument_count(L, 3);
    if (view.shape.rank == 0) view_insert(&view, 0);
    int rank = view.shape.rank;
    int first = lua_isnil(L, 2) ? 0 : check_dim(L, 2, "first", rank);
    int last = lua_isnil(L, 3) ? rank - 1 : check_dim(L, 3, "last", rank);
    if (first > last) raise_error(L, "first is dimension %d, which is after last, %d", first + 1, last + 1);
    Shape shape = {0};
    for (int d = 0; d < rank; d++) {
        if (d > first && d <= last)
            shape.sizes[first] *= view.shape.sizes[d];
        else
            shape.sizes[shape.rank++] = view.shape.sizes[d];
    }
    return push_reshaped(L, &view, shape);
}

static int tensor_flip(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    check_argument_count(L, 2);
    unsigned dims = check_dims(L, 2, "dims", tensor->shape.rank);
    check_status(L,
                 op_flip(push_tensor(L, tensor->shape, tensor->dtype, tensor_device(tensor)), tensor, dims));
    return 1;
}

static int tensor_narrow(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    int dim = check_dim(L, 2, "dim", view.shape.rank);
    int64_t size = view.shape.sizes[dim], first = check_integer(L, 3, "first"),
            length = check_integer(L, 4, "length");
    check_argument_count(L, 4);
    int64_t start = first < 0 ? first + size : first - 1;
    if (start < 0 || length < 0 || length > size - start)
        raise_error(
            L, "%" PRId64 " elements from %" PRId64 " on are out of range for dimension %d, of size %" PRId64,
            length, first, dim + 1, size);
    view_narrow(&view, dim, start, length);
    push_view(L, &view);
    return 1;
}

static int tensor_select(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    int dim = check_dim(L, 2, "dim", view.shape.rank);
    view_select(&view, dim, check_index(L, 3, dim, view.shape.sizes[dim]));
    check_argument_count(L, 3);
    push_view(L, &view);
    return 1;
}

/* Swaps the last two dimensions, so that it transposes each matrix of a batch. */
static int tensor_t(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    check_argument_count(L, 1);
    if (view.shape.rank < 2)
        raise_error(L, "the tensor must have at least 2 dimensions, but is %s", shape_text(view.shape).text);
    view_transpose(&view, view.shape.rank - 2, view.shape.rank - 1);
    push_view(L, &view);
    return 1;
}

static int tensor_transpose(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    check_argument_count(L, 3);
    int first = check_dim(L, 2, "dim1", view.shape.rank);
    view_transpose(&view, first, check_dim(L, 3, "dim2", view.shape.rank));
    push_view(L, &view);
    return 1;
}

static int tensor_squeeze(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    check_argument_count(L, 2);
    unsigned dims = lua_isnil(L, 2) ? ~0U : check_dims(L, 2, "dim", view.shape.rank);
    for (int d = view.shape.rank - 1; d >= 0; d--)
        if (dims >> d & 1 && view.shape.sizes[d] == 1) view_select(&view, d, 0);
    push_view(L, &view);
    return 1;
}

static void check_room_for_dim(lua_State *L, const Tensor *tensor) {
    if (tensor->shape.rank == MAX_RANK)
        raise_error(L, "the tensor has %d dimensions already, which is the limit", MAX_RANK);
}

static int tensor_unsqueeze(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    check_argument_count(L, 2);
    check_room_for_dim(L, &view);
    view_insert(&view, check_dim(L, 2, "dim", view.shape.rank + 1));
    push_view(L, &view);
    return 1;
}

static int tensor_unfold(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    check_argument_count(L, 4);
    check_room_for_dim(L, &view);
    int dim = check_dim(L, 2, "dim", view.shape.rank);
    int64_t size = check_integer_in(L, 3, "size", 0, view.shape.sizes[dim]);
    view_unfold(&view, dim, size, check_integer_in(L, 4, "step", 1, INT64_MAX));
    check_status(L, shape_check(view.shape));
    push_view(L, &view);
    return 1;
}

static int tensor_permute(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    int rank = view.shape.rank, dims[MAX_RANK] = {0};
    int64_t count = check_list(L, 2, "dims");
    check_argument_count(L, 2);
    if (count != rank) raise_error(L, "dims must list all %d dimensions, but lists %" PRId64, rank, count);
    unsigned seen = 0;
    for (int d = 0; d < rank; d++) {
        lua_rawgeti(L, 2, d + 1);
        dims[d] = check_dim(L, -1, "an item of dims", rank);
        if (seen >> dims[d] & 1) raise_error(L, "dims lists dimension %d twice", dims[d] + 1);
        seen |= 1U << dims[d];
    }
    view_permute(&view, dims);
    push_view(L, &view);
    return 1;
}

static int tensor_expand(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    Shape shape = check_sizes(L, 2, "the shape");
    for (int d = shape.rank - 1, own = view.shape.rank - 1; d >= 0 && own >= 0; d--, own--)
        if (shape.sizes[d] == -1) shape.sizes[d] = view.shape.sizes[own];
    check_status(L, view_expand(&view, shape));
    check_argument_count(L, 2);
    push_view(L, &view);
    return 1;
}

static int tensor_bitcast(lua_State *L) {
    if (tracing) return trace_divert(L);
    Tensor view = *check_tensor(L, 1, "the tensor");
    DType dtype = check_dtype(L, 2);
    if (dtype_size(dtype) != dtype_size(view.dtype))
        raise_error(L, "%s and %s differ in size", dtype_name(view.dtype), dtype_name(dtype));
    if (dtype == DTYPE_BOOL && view.dtype != DTYPE_BOOL)
        raise_error(L, "not every byte is a bool: use t:ne(0)");
    view.dtype = dtype;
    push_view(L, &view);
    return 1;
}

static int is_contiguous(lua_State *L) {
    lua_pushboolean(L, tensor_is_contiguous(check_tensor(L, 1, "the tensor")));
    return 1;
}

void open_views(lua_State *L) {
    static const luaL_Reg methods[] = {{"view", tensor_view},
                                       {"reshape", tensor_reshape},
                                       {"narrow", tensor_narrow},
                                       {"select", tensor_select},
                                       {"t", tensor_t},
                                       {"transpose", tensor_transpose},
                                       {"squeeze", tensor_squeeze},
                                       {"unsqueeze", tensor_unsqueeze},
                                       {"unfold", tensor_unfold},
                                       {"flatten", tensor_flatten},
                                       {"flip", tensor_flip},
                                       {"permute", tensor_permute},
                                       {"expand", tensor_expand},
                                       {"bitcast", tensor_bitcast},
                                       {"is_contiguous", is_contiguous},
                                       {NULL, NULL}};
    register_tensor_methods(L, methods);
}
