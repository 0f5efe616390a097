/* The commonest instructions again, as loops over all 32 lanes that the C compiler turns into vectors. Each
 * must give what its formula does. */
#include "core/util.h"
#include "emulator/instructions.h"
#include "emulator/machine/handlers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;

static inline u32 canonical(f32 x) {
    u32 bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return x != x ? 0x7fffffff : bits;
}

/* A NaN loses, and so does -0 to 0. */
static inline f32 larger(f32 a, f32 b) {
    return (a != a) | (a < b) | ((a == b) & (canonical(a) >> 31)) ? b : a;
}

/* Name, its opcodes, the C types of the result and of the sources a, b and c, and the result. */
// clang-format off
#define COMPARISONS(X, name, T)                                        \
    X(lt_##name, "setp.lt." #name, u32, T, T, u32, a < b)              \
    X(le_##name, "setp.le." #name, u32, T, T, u32, a <= b)             \
    X(gt_##name, "setp.gt." #name, u32, T, T, u32, a > b)              \
    X(ge_##name, "setp.ge." #name, u32, T, T, u32, a >= b)

#define OPERATIONS(X)                                                                           \
    X(move32, "mov.b32 mov.u32 mov.s32 mov.f32 mov.pred mov.b16 mov.u16", u32, u32, u32, u32, a) \
    X(move64, "mov.b64 mov.u64 mov.s64 mov.f64 cvta.to.global.u64 cvta.global.u64", u64, u64, u32, u32, a) \
    X(add32, "add.s32 add.u32", u32, u32, u32, u32, a + b)                                      \
    X(add64, "add.s64 add.u64", u64, u64, u64, u32, a + b)                                      \
    X(sub32, "sub.s32 sub.u32", u32, u32, u32, u32, a - b)                                      \
    X(sub64, "sub.s64 sub.u64", u64, u64, u64, u32, a - b)                                      \
    X(neg32, "neg.s32", u32, u32, u32, u32, -a)                                                 \
    X(mul32, "mul.lo.s32 mul.lo.u32", u32, u32, u32, u32, a * b)                                \
    X(mul64, "mul.lo.s64 mul.lo.u64", u64, u64, u64, u32, a * b)                                \
    X(mad32, "mad.lo.s32 mad.lo.u32", u32, u32, u32, u32, a * b + c)                            \
    X(mad64, "mad.lo.s64 mad.lo.u64", u64, u64, u64, u64, a * b + c)                            \
    X(high_u32, "mul.hi.u32", u32, u32, u32, u32, (u64)a * b >> 32)                             \
    X(wide_s32, "mul.wide.s32", u64, s32, s32, u32, (s64)a * b)                                 \
    X(wide_u32, "mul.wide.u32", u64, u32, u32, u32, (u64)a * b)                                 \
    X(div_u32, "div.u32", u32, u32, u32, u32, b ? a / b : UINT32_MAX)                           \
    X(rem_u32, "rem.u32", u32, u32, u32, u32, b ? a % b : UINT32_MAX)                           \
    X(div_s32, "div.s32", u32, s32, s32, u32, b ? (s64)a / b : -1)                              \
    X(rem_s32, "rem.s32", u32, s32, s32, u32, b ? (s64)a % b : -1)                              \
    X(min_u32, "min.u32", u32, u32, u32, u32, a < b ? a : b)                                    \
    X(max_u32, "max.u32", u32, u32, u32, u32, a > b ? a : b)                                    \
    X(min_s32, "min.s32", u32, s32, s32, u32, a < b ? a : b)                                    \
    X(max_s32, "max.s32", u32, s32, s32, u32, a > b ? a : b)                                    \
    X(and32, "and.b32 and.pred and.b16", u32, u32, u32, u32, a & b)                             \
    X(and64, "and.b64", u64, u64, u64, u32, a & b)                                              \
    X(or32, "or.b32 or.pred or.b16", u32, u32, u32, u32, a | b)                                 \
    X(or64, "or.b64", u64, u64, u64, u32, a | b)                                                \
    X(xor32, "xor.b32 xor.pred xor.b16", u32, u32, u32, u32, a ^ b)                             \
    X(not32, "not.b32", u32, u32, u32, u32, ~a)                                                 \
    X(not1, "not.pred", u32, u32, u32, u32, a ^ 1)                                              \
    X(shl32, "shl.b32", u32, u32, u32, u32, (a << (b & 31)) & -(u32)(b < 32))                   \
    X(shl64, "shl.b64", u64, u64, u32, u32, (a << (b & 63)) & -(u64)(b < 64))                   \
    X(shr_u32, "shr.u32 shr.b32", u32, u32, u32, u32, (a >> (b & 31)) & -(u32)(b < 32))         \
    X(shr_u64, "shr.u64 shr.b64", u64, u64, u32, u32, (a >> (b & 63)) & -(u64)(b < 64))         \
    X(shr_s32, "shr.s32", u32, s32, u32, u32, a >> (b < 31 ? b : 31))                           \
    X(select32, "selp.b32 selp.u32 selp.s32 selp.f32 selp.b16 selp.u16", u32, u32, u32, u32,    \
      (a & -c) | (b & (c - 1)))                                                                 \
    X(select64, "selp.b64 selp.u64 selp.s64 selp.f64", u64, u64, u64, u32,                      \
      (a & -(u64)c) | (b & ((u64)c - 1)))                                                       \
    X(widen_s32, "cvt.s64.s32", u64, s32, u32, u32, (s64)a)                                     \
    X(widen_u32, "cvt.u64.u32", u64, u32, u32, u32, a)                                          \
    X(narrow64, "cvt.u32.u64", u32, u64, u32, u32, a)                                           \
    X(eq32, "setp.eq.s32 setp.eq.u32 setp.eq.b32 setp.eq.s16", u32, u32, u32, u32, a == b)      \
    X(ne32, "setp.ne.s32 setp.ne.u32 setp.ne.b32 setp.ne.s16", u32, u32, u32, u32, a != b)      \
    X(eq64, "setp.eq.s64 setp.eq.u64 setp.eq.b64", u32, u64, u64, u32, a == b)                  \
    X(ne64, "setp.ne.s64 setp.ne.u64 setp.ne.b64", u32, u64, u64, u32, a != b)                  \
    COMPARISONS(X, s32, s32) COMPARISONS(X, u32, u32) COMPARISONS(X, s64, s64)                  \
    COMPARISONS(X, u64, u64) COMPARISONS(X, f32, f32)                                           \
    X(float_s32, "cvt.rn.f32.s32", f32, s32, u32, u32, (f32)a)                                  \
    X(add_f32, "add.f32 add.rn.f32", u32, f32, f32, u32, canonical(a + b))                      \
    X(sub_f32, "sub.f32 sub.rn.f32", u32, f32, f32, u32, canonical(a - b))                      \
    X(mul_f32, "mul.f32 mul.rn.f32", u32, f32, f32, u32, canonical(a * b))                      \
    X(div_f32, "div.rn.f32", u32, f32, f32, u32, canonical(a / b))                              \
    X(neg_f32, "neg.f32", u32, f32, u32, u32, canonical(-a))                                    \
    X(abs_f32, "abs.f32", u32, f32, u32, u32, canonical(fabsf(a)))                              \
    X(min_f32, "min.f32", u32, f32, f32, u32, canonical(-larger(-a, -b)))                       \
    X(max_f32, "max.f32", u32, f32, f32, u32, canonical(larger(a, b)))                          \
    X(rcp_f32, "rcp.rn.f32", u32, f32, u32, u32, canonical(1 / a))                              \
    X(saturate, "cvt.sat.f32.f32", f32, f32, u32, u32, a > 1 ? 1 : a > 0 ? a : 0)               \
    X(eq_f32, "setp.eq.f32", u32, f32, f32, u32, a == b)                                        \
    X(neu_f32, "setp.neu.f32", u32, f32, f32, u32, a != b)                                      \
    X(ltu_f32, "setp.ltu.f32", u32, f32, f32, u32, !(a >= b))                                   \
    X(leu_f32, "setp.leu.f32", u32, f32, f32, u32, !(a > b))                                    \
    X(gtu_f32, "setp.gtu.f32", u32, f32, f32, u32, !(a <= b))                                   \
    X(geu_f32, "setp.geu.f32", u32, f32, f32, u32, !(a < b))                                    \
    X(add_f64, "add.f64 add.rn.f64", f64, f64, f64, u32, a + b)                                 \
    X(sub_f64, "sub.f64 sub.rn.f64", f64, f64, f64, u32, a - b)                                 \
    X(mul_f64, "mul.f64 mul.rn.f64", f64, f64, f64, u32, a * b)

#define FUSED_OPERATIONS(X)                                                 \
    X(fma_f32, "fma.rn.f32", u32, f32, f32, f32, canonical(fmaf(a, b, c)))  \
    X(fma_f64, "fma.rn.f64", f64, f64, f64, f64, fma(a, b, c))
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are types
#define DEFINE(name, opcodes, R, A, B, C, result)                               \
    static void name(Warp *warp, const Instruction *instruction, Lanes lanes) { \
        const A *as = lanes_of(warp, instruction->in[0]);                       \
        const B *bs = lanes_of(warp, instruction->in[1]);                       \
        const C *cs = lanes_of(warp, instruction->in[2]);                       \
        R results[LANES], *out = lanes_of(warp, instruction->out[0]);           \
        for (int lane = 0; lane < LANES; lane++) {                              \
            A a = as[lane];                                                     \
            B b = bs[lane];                                                     \
            C c = cs[lane];                                                     \
            (void)b, (void)c;                                                   \
            results[lane] = (R)(result);                                        \
        }                                                                       \
        if (lanes == ALL_LANES)                                                 \
            memcpy(out, results, sizeof results);                               \
        else                                                                    \
            FOR_LANES(lane, lanes)                                              \
                out[lane] = results[lane];                                      \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define DEFINE_PLAIN(...) VECTORISED DEFINE(__VA_ARGS__)
#define DEFINE_FUSED(...) VECTORISED_FMA DEFINE(__VA_ARGS__)

OPERATIONS(DEFINE_PLAIN)
FUSED_OPERATIONS(DEFINE_FUSED)

typedef struct {
    const char *opcodes;
    Handler *run;
    size_t sizes[4];
} Operation;

#define AS_ROW(name, opcodes, R, A, B, C, result) \
    {" " opcodes " ", name, {sizeof(R), sizeof(A), sizeof(B), sizeof(C)}},
static const Operation operations[] = {OPERATIONS(AS_ROW) FUSED_OPERATIONS(AS_ROW)};

/* A register may be wider than the type as which it is read. */
static bool fits(Operand operand, size_t size) {
    return !operand.negated && operand.bits == bits_of(operand.type) && (operand.bits > 32) == (size == 8);
}

static bool suits(const Operation *operation, const Instruction *instruction) {
    Operand out = instruction->out[0];
    int out_bits =
        instruction->run == run_compare ? 1 : bits_of(instruction->type) << has(instruction, FLAG_WIDE);
    bool suited = out.bits == out_bits && (out.bits > 32) == (operation->sizes[0] == 8);
    for (int i = 0; i < instruction->in_count; i++)
        suited &= fits(instruction->in[i], operation->sizes[1 + i]);
    return suited;
}

static uint64_t first_source(const Instruction *instruction, const uint64_t *x) {
    return x[0];
}

void vectorise(Instruction *instruction) {
    bool moves = instruction->run == run_move;
    if (instruction->out_count != 1 || instruction->in_count > (moves ? 1 : 3) || instruction->offset) return;
    if (!moves && instruction->run != run_formula && instruction->run != run_compare) return;
    char key[40];
    if (snprintf(key, sizeof key, " %s ", instruction->opcode) >= (int)sizeof key) return;
    for (const Operation *operation = operations; operation < operations + COUNT_OF(operations);
         operation++) {
        if (!strstr(operation->opcodes, key) || !suits(operation, instruction)) continue;
        instruction->run = operation->run;
        if (moves)
            instruction->flow = FLOW_BITS, instruction->formula = first_source, instruction->carried = 1;
        return;
    }
}
