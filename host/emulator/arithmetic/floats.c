#include "emulator/arithmetic/floats.h"

#include <float.h>
#include <math.h>

typedef struct {
    int exponent, fraction; /* bits */
    int padding;            /* unused bits below the fraction */
} Format;

static inline Format format_of(Type type) {
    static const Format formats[TYPE_COUNT] = {
        [TYPE_E4M3] = {4, 3, 0},   [TYPE_E5M2] = {5, 2, 0}, [TYPE_F16] = {5, 10, 0}, [TYPE_BF16] = {8, 7, 0},
        [TYPE_TF32] = {8, 10, 13}, [TYPE_F32] = {8, 23, 0}, [TYPE_F64] = {11, 52, 0}};
    return formats[formats[type].exponent ? type : TYPE_F32];
}

static int bias_of(Format format) {
    return (1 << (format.exponent - 1)) - 1;
}

static double double_of(uint64_t bits) {
    double x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* e4m3 has no infinity, and this is its NaN. */
static uint64_t past_largest(Type type) {
    Format format = format_of(type);
    return type == TYPE_E4M3 ? 0x7f : low_bits(UINT64_MAX, format.exponent) << format.fraction;
}

double float_value(uint64_t bits, Type type) {
    if (type == TYPE_F64) return double_of(bits);
    if (type == TYPE_F32) {
        float single = 0;
        memcpy(&single, &bits, sizeof single);
        return single;
    }
    Format format = format_of(type);
    bits >>= format.padding;
    uint64_t magnitude = low_bits(bits, format.exponent + format.fraction),
             fraction = low_bits(bits, format.fraction);
    int64_t exponent = (int64_t)(magnitude >> format.fraction);
    double x = magnitude == past_largest(type) && type != TYPE_E4M3 ? INFINITY : NAN;
    if (magnitude < past_largest(type)) {
        int64_t scale = (exponent ? exponent : 1) - bias_of(format) - format.fraction;
        x = (double)(fraction | (uint64_t)(exponent > 0) << format.fraction) *
            double_of((scale + 1023) << 52);
    }
    return bits >> (format.exponent + format.fraction) & 1 ? -x : x;
}

double float_largest(Type type) {
    return float_value((past_largest(type) - 1) << format_of(type).padding, type);
}

static bool rounds_outward(bool negative, Rounding rounding) {
    return rounding == (negative ? ROUND_DOWN : ROUND_UP);
}

/* The bits, less the sign, of digits * 2^scale, where the top bit of `digits` is set. */
static uint64_t round_magnitude(bool negative, uint64_t digits, int scale, Type type, Rounding rounding) {
    Format format = format_of(type);
    int exponent = scale + 63 + bias_of(format),
        dropped = 63 - format.fraction + (exponent < 1 ? 1 - exponent : 0);
    uint64_t kept = dropped < 64 ? digits >> dropped : 0, half = (uint64_t)1 << 63;
    uint64_t rest = dropped <= 64 ? digits << (64 - dropped) : 1;
    bool nearest = rounding == ROUND_NEAREST || rounding == ROUND_AWAY;
    if (nearest)
        kept += rest > half || (rest == half && (rounding == ROUND_AWAY || kept & 1));
    else
        kept += rest && rounds_outward(negative, rounding);
    uint64_t magnitude = kept + ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << format.fraction);
    if (magnitude < past_largest(type)) return magnitude;
    return past_largest(type) - !(nearest || rounds_outward(negative, rounding));
}

static uint64_t with_sign(bool negative, uint64_t magnitude, Type type) {
    Format format = format_of(type);
    return ((negative ? (uint64_t)1 << (format.exponent + format.fraction) : 0) | magnitude)
           << format.padding;
}

static uint64_t encode(bool negative, uint64_t digits, int scale, Type type, Rounding rounding) {
    if (digits == 0) return with_sign(negative, 0, type);
    int shift = __builtin_clzll(digits);
    return with_sign(negative, round_magnitude(negative, digits << shift, scale - shift, type, rounding),
                     type);
}

uint64_t float_bits(double x, Type type, Rounding rounding) {
    uint64_t bits = bits_of_double(x);
    if (type == TYPE_F64) return bits;
    if (type == TYPE_F32 && rounding == ROUND_NEAREST && fabs(x) <= FLT_MAX) {
        float single = (float)x;
        uint32_t word = 0;
        memcpy(&word, &single, sizeof word);
        return word;
    }
    Format format = format_of(type);
    if (isnan(x)) return low_bits(UINT64_MAX, format.exponent + format.fraction) << format.padding;
    if (isinf(x)) return with_sign(x < 0, past_largest(type), type);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t digits = low_bits(bits, 52) | (uint64_t)(exponent > 0) << 52;
    return encode(bits >> 63, digits, (exponent ? exponent : 1) - 1075, type, rounding);
}

uint64_t float_of_integer(bool negative, uint64_t magnitude, Type type, Rounding rounding) {
    return encode(negative, magnitude, 0, type, rounding);
}

uint64_t float_flushed(uint64_t bits, Type type) {
    Format format = format_of(type);
    int below = format.fraction + format.padding;
    return low_bits(bits >> below, format.exponent) ? bits : bits >> below << below;
}

double float_source(const Instruction *instruction, uint64_t bits, Type type) {
    return float_value(has(instruction, FLAG_FTZ) ? float_flushed(bits, type) : bits, type);
}

/* A GPU rounds to all of a type's digits before it flushes. Doubled, a result near the limit has them all. */
static bool is_tiny(double x, Type type, Rounding rounding) {
    double least = float_value((uint64_t)1 << (format_of(type).fraction + format_of(type).padding), type);
    return fabs(x) < least && fabs(float_value(float_bits(2 * x, type, rounding), type)) < 2 * least;
}

uint64_t float_result(const Instruction *instruction, double x, Type type) {
    if (has(instruction, FLAG_SAT)) x = x > 1 ? 1 : x > 0 ? x : 0;
    if (has(instruction, FLAG_RELU) && x <= 0) x = 0;
    if (has(instruction, FLAG_FTZ) && is_tiny(x, type, instruction->rounding)) x = copysign(0, x);
    return float_bits(x, type, instruction->rounding);
}
