/* gpu.gemm */
#include "ops/gemm/gemm.h"
#include "bindings/impl.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"

static int gemm(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_options(L, 3, (const char *[]){"out", "alpha", "beta", "impl", "precision", NULL});
    const Tensor *a = check_tensor(L, 1, "a"), *b = check_tensor(L, 2, "b");
    Choice choice = option_impl(L, 3, &gemm_op, tensor_device(a));
    GemmOptions options = {
        .alpha = option_number(L, 3, "alpha", 1),
        .beta = option_number(L, 3, "beta", 0),
        .precision = option_name(L, 3, "precision", PRECISION_IEEE, precision_names),
    };

    const Tensor *out = push_tensor_option(L, 3, "out");
    if (!out) {
        if (options.beta != 0)
            raise_error(L, "beta is %g, but there is no out for it to scale", options.beta);
        Shape shape;
        DType dtype;
        check_status(L, gemm_result(a, b, &shape, &dtype));
        out = push_tensor(L, shape, dtype, tensor_device(a));
    }
    CHECK_RETRYING(L, op_gemm(&choice, out, a, b, options));
    return 1;
}

void open_gemm(lua_State *L) {
    register_functions(L, (const luaL_Reg[]){{"gemm", gemm}, {NULL, NULL}});
}
