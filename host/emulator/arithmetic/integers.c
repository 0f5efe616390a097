#include "core/util.h"
#include "emulator/arithmetic/formulas.h"

/* .sat goes only with s32. */
static uint64_t saturated(const Instruction *instruction, uint64_t sum) {
    return has(instruction, FLAG_SAT) ? (uint64_t)clamp_i64((int64_t)sum, INT32_MIN, INT32_MAX) : sum;
}

uint64_t integer_add(const Instruction *instruction, const uint64_t *x) {
    return saturated(instruction, x[0] + x[1]);
}

uint64_t integer_sub(const Instruction *instruction, const uint64_t *x) {
    return saturated(instruction, x[0] - x[1]);
}

/* mul, and mad: an absent addend is 0. */
uint64_t integer_multiply(const Instruction *instruction, const uint64_t *x) {
    if (!has(instruction, FLAG_HI)) return x[0] * x[1] + x[2];
    unsigned __int128 product = is_signed(instruction->type)
                                    ? (unsigned __int128)((__int128)(int64_t)x[0] * (int64_t)x[1])
                                    : (unsigned __int128)x[0] * x[1];
    return saturated(instruction, (uint64_t)(product >> bits_of(instruction->type)) + x[2]);
}

uint64_t integer_multiply24(const Instruction *instruction, const uint64_t *x) {
    int64_t product = is_signed(instruction->type) ? sign_extend(x[0], 24) * sign_extend(x[1], 24)
                                                   : (int64_t)(low_bits(x[0], 24) * low_bits(x[1], 24));
    return saturated(instruction, (has(instruction, FLAG_HI) ? product >> 16 : product) + x[2]);
}

/* PTX leaves a division by zero to the machine. */
uint64_t integer_divide(const Instruction *instruction, const uint64_t *x) {
    if (x[1] == 0) return UINT64_MAX;
    if (!is_signed(instruction->type)) return x[0] / x[1];
    return x[1] == UINT64_MAX ? -x[0] : (uint64_t)((int64_t)x[0] / (int64_t)x[1]);
}

uint64_t integer_remainder(const Instruction *instruction, const uint64_t *x) {
    return x[1] == 0 ? UINT64_MAX : x[0] - integer_divide(instruction, x) * x[1];
}

uint64_t integer_abs(const Instruction *instruction, const uint64_t *x) {
    return (int64_t)x[0] < 0 ? -x[0] : x[0];
}

uint64_t integer_negate(const Instruction *instruction, const uint64_t *x) {
    return -x[0];
}

static bool is_less(const Instruction *instruction, uint64_t a, uint64_t b) {
    return is_signed(instruction->type) ? (int64_t)a < (int64_t)b : a < b;
}

uint64_t integer_extreme(const Instruction *instruction, const uint64_t *x) {
    uint64_t chosen = is_less(instruction, x[0], x[1]) == (instruction->variant == DO_MIN) ? x[0] : x[1];
    return has(instruction, FLAG_RELU) && (int64_t)chosen < 0 ? 0 : chosen;
}

uint64_t integer_sad(const Instruction *instruction, const uint64_t *x) {
    return x[2] + (is_less(instruction, x[0], x[1]) ? x[1] - x[0] : x[0] - x[1]);
}

static uint64_t field(uint64_t word, int index, int bits, Type type) {
    word >>= index * bits;
    return is_signed(type) ? (uint64_t)sign_extend(word, bits) : low_bits(word, bits);
}

/* The variant is the width of a field. With .add the differences are summed, and not packed. */
uint64_t integer_differences(const Instruction *instruction, const uint64_t *x) {
    int bits = instruction->variant;
    uint64_t result = has(instruction, FLAG_ADD) ? x[2] : 0;
    for (int i = 0; i < 32 / bits; i++) {
        uint64_t a = field(x[0], i, bits, TYPE_U32), b = field(x[1], i, bits, TYPE_U32);
        result += (a < b ? b - a : a - b) << (has(instruction, FLAG_ADD) ? 0 : i * bits);
    }
    return result;
}

uint64_t integer_dot4(const Instruction *instruction, const uint64_t *x) {
    uint64_t sum = x[2];
    for (int i = 0; i < 4; i++)
        sum += field(x[0], i, 8, instruction->types[0]) * field(x[1], i, 8, instruction->types[1]);
    return sum;
}

uint64_t integer_dot2(const Instruction *instruction, const uint64_t *x) {
    uint64_t sum = x[2];
    for (int i = 0; i < 2; i++)
        sum += field(x[0], i, 16, instruction->types[0]) *
               field(x[1], i + 2 * has(instruction, FLAG_HI), 8, instruction->types[1]);
    return sum;
}
