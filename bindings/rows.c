/* t:softmax(), the norms and the scans. */
#include "ops/rows/rows.h"

#include "bindings/impl.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"

static const double DEFAULT_EPS = 1e-5;

/* The dimension at `index`, if that is not 0, or else in the options, or else the last. */
static int read_dim(lua_State *L, int index, int options, const Tensor *x) {
    int rank = x->shape.rank > 0 ? x->shape.rank : 1;
    if (push_option(L, options, "dim")) {
        if (index) raise_error(L, "dim is given twice");
        index = lua_gettop(L);
    }
    return index ? check_dim(L, index, "dim", rank) : rank - 1;
}

static int apply(lua_State *L, const Tensor *x, RowsOptions *rows, int options) {
    rows->choice = option_impl(L, options, &rows_op, tensor_device(x));
    const Tensor *out = push_tensor_option(L, options, "out");
    if (!out) out = push_tensor(L, rows_shape(x->shape, rows), rows->dtype, tensor_device(x));
    CHECK_RETRYING(L, op_rows(out, x, rows));
    return 1;
}

/* t:softmax(), t:softmax(dim), t:softmax(options) or t:softmax(dim, options). */
static int tensor_along(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *x = check_tensor(L, 1, "the tensor");
    RowsOptions rows = {.function = (RowsFunction)function_variant(L)};
    int options = lua_istable(L, 2) ? 2 : 3;
    const char *extra = rows.function == ROWS_LOGSUMEXP ? "keepdim"
                        : rows_is_scan(rows.function)   ? "dtype"
                                                        : NULL;
    check_options(L, options, (const char *[]){"dim", "out", "impl", extra, NULL});
    rows.dim = read_dim(L, options == 3 && !lua_isnil(L, 2) ? 2 : 0, options, x);
    rows.keepdim = option_boolean(L, options, "keepdim", false);
    rows.dtype =
        (DType)option_name(L, options, "dtype", (int)rows_dtype(rows.function, x->dtype), dtype_names);
    return apply(L, x, &rows, options);
}

/* t:layer_norm(w, b, options) or t:rms_norm(w, options). The options may follow any argument. */
static int tensor_norm(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *x = check_tensor(L, 1, "the tensor");
    RowsOptions rows = {.function = (RowsFunction)function_variant(L)};
    int options = rows.function == ROWS_LAYER_NORM ? 4 : 3;
    for (int i = options - 1; i >= 2 && lua_isnoneornil(L, i + 1); i--)
        if (lua_istable(L, i)) options = i;
    if (options > 2 && !lua_isnoneornil(L, 2)) rows.w = check_tensor(L, 2, "w");
    if (options > 3 && !lua_isnoneornil(L, 3)) rows.b = check_tensor(L, 3, "b");
    check_options(L, options, (const char *[]){"dim", "eps", "out", "impl", NULL});
    rows.dim = read_dim(L, 0, options, x);
    rows.eps = option_number(L, options, "eps", DEFAULT_EPS);
    rows.dtype = rows_dtype(rows.function, x->dtype);
    return apply(L, x, &rows, options);
}

void open_rows(lua_State *L) {
    push_tensor_methods(L);
    register_variant(L, "softmax", tensor_along, ROWS_SOFTMAX);
    register_variant(L, "log_softmax", tensor_along, ROWS_LOG_SOFTMAX);
    register_variant(L, "logsumexp", tensor_along, ROWS_LOGSUMEXP);
    register_variant(L, "cumsum", tensor_along, ROWS_CUMSUM);
    register_variant(L, "cumprod", tensor_along, ROWS_CUMPROD);
    register_variant(L, "layer_norm", tensor_norm, ROWS_LAYER_NORM);
    register_variant(L, "rms_norm", tensor_norm, ROWS_RMS_NORM);
    lua_pop(L, 1);
}
