/* Conversions between types and between spaces, and comparisons. */
#include "core/util.h"
#include "emulator/arithmetic/floats.h"
#include "emulator/arithmetic/formulas.h"

#include <math.h>

static Type half_or_whole(Type type) {
    return type_infos[type].half ? type_infos[type].half : type;
}

static uint64_t largest_integer(Type type) {
    return low_bits(UINT64_MAX, bits_of(type) - is_signed(type));
}

static uint64_t least_integer(Type type) {
    return is_signed(type) ? ~largest_integer(type) : 0;
}

static uint64_t clamped(uint64_t value, bool negative, Type type) {
    if (negative) return max_i64((int64_t)value, (int64_t)least_integer(type));
    return value < largest_integer(type) ? value : largest_integer(type);
}

static double whole(double x, Rounding rounding) {
    switch (rounding) {
    case ROUND_ZERO: return trunc(x);
    case ROUND_DOWN: return floor(x);
    case ROUND_UP: return ceil(x);
    default: return nearbyint(x);
    }
}

static uint64_t float_to_integer(double x, Type from, Type to) {
    if (isnan(x))
        return from == TYPE_F64 || bits_of(to) == 64 ? extend((uint64_t)1 << (bits_of(to) - 1), to) : 0;
    if (x < 0) return clamped(x <= -0x1p63 ? INT64_MIN : (int64_t)x, true, to);
    return clamped(x >= 0x1p64 ? UINT64_MAX : (uint64_t)x, false, to);
}

/* In a conversion, .ftz is for f32 alone. */
static uint64_t float_to_float(const Instruction *instruction, double x, Type to) {
    if (has(instruction, FLAG_SATFINITE) && fabs(x) > float_largest(to)) x = copysign(float_largest(to), x);
    if (to == TYPE_F32 || !has(instruction, FLAG_FTZ)) return float_result(instruction, x, to);
    Instruction keeping = *instruction;
    keeping.flags &= ~((uint64_t)1 << FLAG_FTZ);
    return float_result(&keeping, x, to);
}

uint64_t convert(const Instruction *instruction, const uint64_t *x) {
    Type to = instruction->type, from = half_or_whole(instruction->types[1]);
    bool to_float = type_infos[to].class == CLASS_FLOAT;
    if (type_infos[from].class == CLASS_FLOAT) {
        double value = from == TYPE_F32 ? float_source(instruction, x[0], from) : float_value(x[0], from);
        if (instruction->to_integer) value = whole(value, instruction->rounding);
        return to_float ? float_to_float(instruction, value, to) : float_to_integer(value, from, to);
    }
    bool negative = is_signed(from) && (int64_t)x[0] < 0;
    if (!to_float) return has(instruction, FLAG_SAT) ? clamped(x[0], negative, to) : extend(x[0], to);
    if (has(instruction, FLAG_SAT)) return float_bits(!negative && x[0], to, ROUND_NEAREST);
    return float_of_integer(negative, negative ? -x[0] : x[0], to, instruction->rounding);
}

/* Two f32, the first of which becomes the upper half. */
uint64_t convert_pair(const Instruction *instruction, const uint64_t *x) {
    return convert(instruction, x) << (bits_of(instruction->type) & 63) | convert(instruction, x + 1);
}

uint64_t convert_pack(const Instruction *instruction, const uint64_t *x) {
    int bits = bits_of(instruction->type) & 31;
    uint64_t a = clamped(x[0], (int64_t)x[0] < 0, instruction->type),
             b = clamped(x[1], (int64_t)x[1] < 0, instruction->type);
    return (x[2] << bits | low_bits(a, bits)) << bits | low_bits(b, bits);
}

/* Only shared memory has addresses of its own. A local one may have been cut to 32 bits. */
uint64_t convert_address(const Instruction *instruction, const uint64_t *x) {
    uint64_t address = x[0] + instruction->offset;
    if (instruction->space == SPACE_LOCAL && address <= UINT32_MAX) return address + LOCAL_WINDOW;
    if (instruction->space != SPACE_SHARED) return address;
    return has(instruction, FLAG_TO) ? address - SHARED_WINDOW : address + SHARED_WINDOW;
}

uint64_t is_in_space(const Instruction *instruction, const uint64_t *x) {
    switch (instruction->space) {
    case SPACE_SHARED: return x[0] >> 32 == SHARED_WINDOW >> 32;
    case SPACE_LOCAL: return x[0] >> 32 == LOCAL_WINDOW >> 32;
    case SPACE_PARAM: return x[0] >> 32 == PARAMETER_WINDOW >> 32;
    default: return x[0] < WINDOW(0);
    }
}

bool comparison_holds(const Instruction *instruction, uint64_t a, uint64_t b, Type type) {
    int outcome = a == b ? EQUAL : a < b ? LESS : GREATER;
    if (type_infos[type].class == CLASS_FLOAT) {
        double x = float_source(instruction, a, type), y = float_source(instruction, b, type);
        outcome = x == y ? EQUAL : x < y ? LESS : x > y ? GREATER : UNORDERED;
    } else if (is_signed(type) && a != b) {
        outcome = (int64_t)a < (int64_t)b ? LESS : GREATER;
    }
    return instruction->comparison & outcome;
}

bool combine_truths(const Instruction *instruction, bool value, bool other) {
    if (has(instruction, FLAG_AND)) return value && other;
    if (has(instruction, FLAG_OR)) return value || other;
    return has(instruction, FLAG_XOR) ? value != other : value;
}

/* True is 1.0 in a float, and all ones in an integer. A pair of sources gives a pair of results. */
uint64_t set_by_comparison(const Instruction *instruction, const uint64_t *x) {
    Type from = half_or_whole(instruction->types[1]), to = instruction->type;
    uint64_t truth = type_infos[to].class == CLASS_FLOAT ? float_bits(1, to, ROUND_NEAREST) : UINT64_MAX;
    uint64_t low =
        combine_truths(instruction, comparison_holds(instruction, x[0], x[1], from), x[2]) ? truth : 0;
    if (instruction->paired || from == instruction->types[1]) return low;
    bool high =
        combine_truths(instruction, comparison_holds(instruction, x[0] >> 16, x[1] >> 16, from), x[2]);
    return (high ? 0xffff0000 : 0) | (low & 0xffff);
}
