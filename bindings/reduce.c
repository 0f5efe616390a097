/* t:sum() and the other reductions. */
#include "ops/reduce/reduce.h"

#include "bindings/impl.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"

static void read_dims(lua_State *L, int index, int rank, ReduceOptions *reduce) {
    if (reduce->dims) raise_error(L, "dim is given twice");
    reduce->dims = check_dims(L, index, "dim", rank);
    if (!reduce->dims) raise_error(L, "dim is an empty list: leave it out to reduce all dimensions");
    if (reduce_gives_index(reduce->function) && (reduce->dims & (reduce->dims - 1)))
        raise_error(L, "an index is along one dimension, and dim lists several: flatten them first");
}

/* t:sum(), t:sum(dim), t:sum(options) or t:sum(dim, options), where `dim` may be a list. */
static int tensor_reduce(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *x = check_tensor(L, 1, "the tensor");
    ReduceOptions reduce = {.function = (ReduceFunction)function_variant(L), .dim = REDUCE_ALL};
    int options = lua_istable(L, 2) && lua_rawlen(L, 2) == 0 ? 2 : 3;
    check_options(L, options,
                  (const char *[]){"dim", "keepdim", "impl",
                                   reduce.function == REDUCE_VAR ? "correction" : NULL, NULL});
    if (options == 3 && !lua_isnil(L, 2)) read_dims(L, 2, x->shape.rank, &reduce);
    if (push_option(L, options, "dim")) read_dims(L, -1, x->shape.rank, &reduce);
    reduce.keepdim = option_boolean(L, options, "keepdim", false);
    reduce.correction = option_number(L, options, "correction", 1);
    reduce.choice = option_impl(L, options, &reduce_op, tensor_device(x));

    const Tensor *out = push_tensor(L, reduce_shape(x->shape, &reduce),
                                    reduce_dtype(reduce.function, x->dtype), tensor_device(x));
    CHECK_RETRYING(L, op_reduce(out, x, &reduce));
    return 1;
}

void open_reduce(lua_State *L) {
    static const char *const names[REDUCE_FUNCTION_COUNT] = {
        [REDUCE_SUM] = "sum", [REDUCE_MEAN] = "mean",     [REDUCE_PROD] = "prod",    [REDUCE_MIN] = "min",
        [REDUCE_MAX] = "max", [REDUCE_AMAX] = "amax",     [REDUCE_NORM1] = "norm1",  [REDUCE_NORM2] = "norm2",
        [REDUCE_VAR] = "var", [REDUCE_ARGMAX] = "argmax", [REDUCE_ARGMIN] = "argmin"};
    push_tensor_methods(L);
    for (int function = 0; function < REDUCE_FUNCTION_COUNT; function++)
        register_variant(L, names[function], tensor_reduce, function);
    lua_pop(L, 1);
}
