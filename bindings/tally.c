/* native.tally, which gpu.check is built on. */
#include "ops/tally/tally.h"

#include "bindings/native.h"
#include "bindings/tensor.h"

static void push_tally(lua_State *L, const Tally *tally, const TallyRule *rule) {
    lua_createtable(L, 0, 16);
    set_integer(L, "wrong", tally->wrong);
    if (rule->bitwise) return;
    set_integer(L, "poisoned", tally->poisoned);
    set_integer(L, "nan", tally->nan);
    set_integer(L, "infinite", tally->infinite);
    set_integer(L, "zero", tally->zero);
    if (tally->wrong > 0) set_integer(L, "worst", tally->worst + 1);
    set_number(L, "excess", tally->excess);
    set_number(L, "ratio", tally->ratio);
    set_number(L, "error_norm", squares_norm(tally->errors));
    set_integer(L, "nan_answers", tally->nan_answers);
    set_integer(L, "finite_answers", tally->finite_answers);
    set_number(L, "least", tally->least);
    set_number(L, "greatest", tally->greatest);
    set_number(L, "answer_norm", squares_norm(tally->answers));
    set_number(L, "answer_sum", tally->answer_sum);
    set_number(L, "product", tally->product);
    set_number(L, "zero_excess", tally->zero_excess);
}

/* tally(got, want, options) */
static int tally(lua_State *L) {
    enum { OPTIONS = 3 };
    check_options(L, OPTIONS,
                  (const char *[]){"bound", "mask", "rtol", "atol", "scale", "weight", "bitwise",
                                   "skip_unbounded", NULL});
    TallyRequest request = {.got = check_tensor(L, 1, "the result")};
    request.want = lua_isnil(L, 2) ? NULL : check_tensor(L, 2, "the answer");
    request.bound = push_tensor_option(L, OPTIONS, "bound");
    request.mask = push_tensor_option(L, OPTIONS, "mask");
    request.rule.rtol = option_number(L, OPTIONS, "rtol", 0);
    request.rule.atol = option_number(L, OPTIONS, "atol", 0);
    request.rule.scale = option_number(L, OPTIONS, "scale", 1);
    request.rule.weight = option_number(L, OPTIONS, "weight", 1);
    request.rule.bitwise = option_boolean(L, OPTIONS, "bitwise", false);
    request.rule.skip_unbounded = option_boolean(L, OPTIONS, "skip_unbounded", false);

    Tally found;
    CHECK_RETRYING(L, op_tally(&request, &found));
    push_tally(L, &found, &request.rule);
    return 1;
}

void open_tally(lua_State *L) {
    register_functions(L, (const luaL_Reg[]){{"tally", tally}, {NULL, NULL}});
}
