/* gpu.gemv */
#include "ops/gemv/gemv.h"
#include "bindings/impl.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"

static int gemv(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_options(L, 3, (const char *[]){"out", "alpha", "beta", "impl", NULL});
    const Tensor *a = check_tensor(L, 1, "a"), *x = check_tensor(L, 2, "x");
    Choice choice = option_impl(L, 3, &gemv_op, tensor_device(a));
    double alpha = option_number(L, 3, "alpha", 1), beta = option_number(L, 3, "beta", 0);

    const Tensor *out = push_tensor_option(L, 3, "out");
    if (!out) {
        if (beta != 0) raise_error(L, "beta is %g, but there is no out for it to scale", beta);
        Shape shape;
        check_status(L, gemv_result(a, x, &shape));
        out = push_tensor(L, shape, a->dtype, tensor_device(a));
    }
    CHECK_RETRYING(L, op_gemv(&choice, out, a, x, alpha, beta));
    return 1;
}

void open_gemv(lua_State *L) {
    register_functions(L, (const luaL_Reg[]){{"gemv", gemv}, {NULL, NULL}});
}
