/* t:gather(), t:scatter() and the other methods that take a tensor of indices. */
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "bindings/value.h"
#include "core/view.h"
#include "ops/index/index.h"
#include "ops/map/map.h"

enum { SELF = 1, DIM, INDEX, SOURCE };

/* The bits of a method's variant. */
enum { SLICES = 1 /* the index is a vector, which chooses whole slices */, ADDS = 2 };

static Tensor check_indices(lua_State *L, const Tensor *x, int dim) {
    Tensor index = *check_tensor(L, INDEX, "the index");
    if (function_variant(L) & SLICES) check_status(L, index_of_slices(&index, x, dim));
    return index;
}

static int tensor_gather(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_argument_count(L, INDEX);
    const Tensor *x = check_tensor(L, SELF, "the tensor");
    int dim = check_dim(L, DIM, "dim", x->shape.rank);
    Tensor index = check_indices(L, x, dim);
    const Tensor *out = push_tensor(L, index.shape, x->dtype, tensor_device(x));
    CHECK_RETRYING(L, op_gather(out, x, dim, &index));
    return 1;
}

/* A number stands for a tensor of the index's shape, which stays pushed. */
static Tensor check_source(lua_State *L, const Tensor *x, Shape shape) {
    const Tensor *given = test_tensor(L, SOURCE, "src");
    if (given && function_variant(L) & SLICES && !shape_equal(given->shape, shape))
        raise_error(L, "src must be %s, with a slice for each index, got %s", shape_text(shape).text,
                    shape_text(given->shape).text);
    if (given) return *given;
    if (lua_type(L, SOURCE) != LUA_TNUMBER && !lua_isboolean(L, SOURCE))
        raise_expected(L, SOURCE, "src", "a tensor or a number");
    Value value = check_value(L, SOURCE, "src", x->dtype);
    Tensor constant = *push_tensor(L, (Shape){0}, x->dtype, tensor_device(x));
    check_status(L, op_fill(&constant, value));
    check_status(L, view_expand(&constant, shape));
    return constant;
}

static int tensor_scatter(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_argument_count(L, SOURCE);
    const Tensor *x = check_tensor(L, SELF, "the tensor");
    int dim = check_dim(L, DIM, "dim", x->shape.rank);
    Tensor index = check_indices(L, x, dim), source = check_source(L, x, index.shape);
    const Tensor *out = push_tensor(L, x->shape, x->dtype, tensor_device(x));
    CHECK_RETRYING(L, op_scatter(out, x, dim, &index, &source, function_variant(L) & ADDS));
    return 1;
}

static int tensor_bincount(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_argument_count(L, 2);
    const Tensor *index = check_tensor(L, SELF, "the tensor");
    Shape bins = {1, {check_integer_in(L, 2, "n", 0, INT64_MAX)}};
    const Tensor *out = push_tensor(L, bins, DTYPE_I64, tensor_device(index));
    CHECK_RETRYING(L, op_bincount(out, index));
    return 1;
}

void open_gather(lua_State *L) {
    push_tensor_methods(L);
    register_variant(L, "gather", tensor_gather, 0);
    register_variant(L, "index_select", tensor_gather, SLICES);
    register_variant(L, "scatter", tensor_scatter, 0);
    register_variant(L, "scatter_add", tensor_scatter, ADDS);
    register_variant(L, "index_add", tensor_scatter, SLICES | ADDS);
    register_variant(L, "bincount", tensor_bincount, 0);
    lua_pop(L, 1);
}
