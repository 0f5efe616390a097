#include "emulator/arithmetic/floats.h"
#include "emulator/arithmetic/formulas.h"

#include <fenv.h>
#include <math.h>

/* The operands are volatile, or the compiler could move the arithmetic across a change of rounding mode. */
static double compute(int what, const volatile double *x) {
    switch (what) {
    case DO_ADD: return x[0] + x[1];
    case DO_SUB: return x[0] - x[1];
    case DO_MUL: return x[0] * x[1];
    case DO_FMA: return fma(x[0], x[1], x[2]);
    case DO_DIV: return x[0] / x[1];
    case DO_RCP: return 1 / x[0];
    default: return sqrt(x[0]);
    }
}

static double compute_rounding(int what, const volatile double *x, Rounding rounding) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
    fesetround(modes[rounding]);
    volatile double result = compute(what, x);
    fesetround(FE_TONEAREST);
    return result;
}

/* The product of narrow floats is exact in a double. An inexact sum is made odd, so that it will round to
 * the narrow type as the exact one would. */
static double narrow_fma(double a, double b, double c) {
    double product = a * b, sum = product + c, part = sum - product;
    double error = (product - (sum - part)) + (c - part);
    if (!isfinite(sum) || error == 0 || bits_of_double(sum) & 1) return sum;
    return float_value(bits_of_double(sum) + ((error > 0) == (sum > 0) ? 1 : -1), TYPE_F64);
}

/* These give only the upper word of an f64. */
static uint64_t coarsened(const Instruction *instruction, uint64_t bits) {
    return instruction->type == TYPE_F64 && has(instruction, FLAG_FTZ) ? bits >> 32 << 32 : bits;
}

/* Two roundings in one direction are as good as one. So are two to nearest, except in an fma, since a double
 * has more than twice the digits of any other type. */
uint64_t real_arithmetic(const Instruction *instruction, const uint64_t *x) {
    Type type = instruction->type;
    int what = instruction->variant;
    double values[3] = {0}, result = 0;
    for (int i = 0; i < instruction->in_count && i < 3; i++)
        values[i] = float_source(instruction, x[i], type);
    bool fuses = what == DO_FMA && type != TYPE_F64;
    if (fuses) result = narrow_fma(values[0], values[1], values[2]);
    if (what == DO_DIV && has(instruction, FLAG_APPROX) && fabs(values[1]) > 0x1p126)
        result = values[0] * copysign(0, values[1]);                /* its reciprocal is flushed */
    else if (instruction->rounding != ROUND_NEAREST && result == 0) /* the mode decides a zero's sign */
        result = compute_rounding(what, values, instruction->rounding);
    else if (!fuses)
        result = compute(what, values);
    uint64_t bits = float_result(instruction, result, type);
    return has(instruction, FLAG_APPROX) ? coarsened(instruction, bits) : bits;
}

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

/* A GPU only approximates these. */
uint64_t real_function(const Instruction *instruction, const uint64_t *x) {
    static double (*const functions[])(double) = {[DO_RSQRT] = reciprocal_root,
                                                  [DO_SIN] = sin,
                                                  [DO_COS] = cos,
                                                  [DO_LG2] = log2,
                                                  [DO_EX2] = exp2,
                                                  [DO_TANH] = tanh};
    double result = functions[instruction->variant](float_source(instruction, x[0], instruction->type));
    return coarsened(instruction, float_result(instruction, result, instruction->type));
}

uint64_t real_abs(const Instruction *instruction, const uint64_t *x) {
    return float_result(instruction, fabs(float_source(instruction, x[0], instruction->type)),
                        instruction->type);
}

uint64_t real_negate(const Instruction *instruction, const uint64_t *x) {
    return float_result(instruction, -float_source(instruction, x[0], instruction->type), instruction->type);
}

uint64_t real_copysign(const Instruction *instruction, const uint64_t *x) {
    uint64_t sign = (uint64_t)1 << (bits_of(instruction->type) - 1);
    return (x[0] & sign) | (x[1] & ~sign);
}

static double extreme(const Instruction *instruction, double a, double b) {
    if (isnan(a) || isnan(b)) return has(instruction, FLAG_KEEP_NAN) ? NAN : isnan(a) ? b : a;
    bool less = a < b || (a == b && signbit(a));
    return less == (instruction->variant == DO_MIN) ? a : b;
}

uint64_t real_extreme(const Instruction *instruction, const uint64_t *x) {
    Type type = instruction->type;
    double a = float_source(instruction, x[0], type), b = float_source(instruction, x[1], type);
    double result = extreme(instruction, a, b);
    if (has(instruction, FLAG_XORSIGN))
        result = copysign(extreme(instruction, fabs(a), fabs(b)),
                          (x[0] ^ x[1]) >> (bits_of(type) - 1) & 1 ? -1 : 1);
    if (instruction->in_count > 2)
        result = extreme(instruction, result, float_source(instruction, x[2], type));
    return float_result(instruction, result, type);
}

uint64_t real_test(const Instruction *instruction, const uint64_t *x) {
    double value = float_value(x[0], instruction->type);
    bool subnormal = float_flushed(x[0], instruction->type) != x[0];
    switch (instruction->variant) {
    case TEST_FINITE: return isfinite(value) != 0;
    case TEST_INFINITE: return isinf(value) != 0;
    case TEST_NUMBER: return !isnan(value);
    case TEST_NAN: return isnan(value) != 0;
    case TEST_NORMAL: return isfinite(value) && !subnormal; /* zero counts */
    default: return subnormal;
    }
}
