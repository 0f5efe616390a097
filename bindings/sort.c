/* t:sort() and t:topk(). */
#include "ops/sort/sort.h"

#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"

#include <inttypes.h>

/* Reads `dim, opts` from `index` on. Either may be left out, and opts may have the one boolean `option`. */
static int check_dim_and_option(lua_State *L, int index, const Tensor *x, const char *option, bool *value) {
    int options = lua_istable(L, index) ? index : index + 1;
    check_options(L, options, (const char *[]){option, NULL});
    *value = option_boolean(L, options, option, *value);
    if (x->shape.rank == 0) raise_error(L, "the tensor is a scalar, and has no dimension to sort along");
    return options == index || lua_isnil(L, index) ? x->shape.rank - 1
                                                   : check_dim(L, index, "dim", x->shape.rank);
}

static int push_sorted(lua_State *L, const Tensor *x, int dim, int64_t kept, bool descending) {
    Shape shape = x->shape;
    shape.sizes[dim] = kept;
    const Tensor *values = push_tensor(L, shape, x->dtype, tensor_device(x));
    const Tensor *indices = push_tensor(L, shape, DTYPE_I64, tensor_device(x));
    CHECK_RETRYING(L, op_sort(values, indices, x, dim, descending));
    return 2;
}

static int tensor_sort(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *x = check_tensor(L, 1, "the tensor");
    bool descending = false;
    int dim = check_dim_and_option(L, 2, x, "descending", &descending);
    return push_sorted(L, x, dim, x->shape.sizes[dim], descending);
}

static int tensor_topk(lua_State *L) {
    if (tracing) return trace_divert(L);
    const Tensor *x = check_tensor(L, 1, "the tensor");
    bool largest = true;
    int dim = check_dim_and_option(L, 3, x, "largest", &largest);
    int64_t k = check_integer(L, 2, "k");
    if (k < 0 || k > x->shape.sizes[dim])
        raise_error(L, "k must be from 0 to %" PRId64 ", the size of dimension %d, got %" PRId64,
                    x->shape.sizes[dim], dim + 1, k);
    return push_sorted(L, x, dim, k, largest);
}

void open_sort(lua_State *L) {
    register_tensor_methods(L,
                            (const luaL_Reg[]){{"sort", tensor_sort}, {"topk", tensor_topk}, {NULL, NULL}});
}
