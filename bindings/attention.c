/* gpu.attention */
#include "ops/attention/attention.h"

#include "bindings/impl.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"

enum { Q = 1, K, V, OPTIONS };

static int attention(lua_State *L) {
    if (tracing) return trace_divert(L);
    check_options(L, OPTIONS, (const char *[]){"causal", "scale", "out", "impl", NULL});
    const Tensor *q = check_tensor(L, Q, "q"), *k = check_tensor(L, K, "k"), *v = check_tensor(L, V, "v");
    Choice choice = option_impl(L, OPTIONS, &attention_op, tensor_device(q));
    Shape shape;
    check_status(L, attention_result(q, k, v, &shape));
    AttentionOptions options = {.causal = option_boolean(L, OPTIONS, "causal", false),
                                .scale = option_number(L, OPTIONS, "scale", attention_usual_scale(q))};

    const Tensor *out = push_tensor_option(L, OPTIONS, "out");
    if (!out) out = push_tensor(L, shape, q->dtype, tensor_device(q));
    CHECK_RETRYING(L, op_attention(&choice, out, q, k, v, options));
    return 1;
}

void open_attention(lua_State *L) {
    register_functions(L, (const luaL_Reg[]){{"attention", attention}, {NULL, NULL}});
}
