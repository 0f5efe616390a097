#include "emulator/arithmetic/floats.h"
#include "emulator/arithmetic/formulas.h"

uint64_t bits_and(const Instruction *instruction, const uint64_t *x) {
    return x[0] & x[1];
}

uint64_t bits_or(const Instruction *instruction, const uint64_t *x) {
    return x[0] | x[1];
}

uint64_t bits_xor(const Instruction *instruction, const uint64_t *x) {
    return x[0] ^ x[1];
}

uint64_t bits_not(const Instruction *instruction, const uint64_t *x) {
    return ~x[0];
}

uint64_t bits_cnot(const Instruction *instruction, const uint64_t *x) {
    return x[0] == 0;
}

uint64_t bits_lop3(const Instruction *instruction, const uint64_t *x) {
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (x[3] >> row & 1)
            result |= (row & 4 ? x[0] : ~x[0]) & (row & 2 ? x[1] : ~x[1]) & (row & 1 ? x[2] : ~x[2]);
    return result;
}

uint64_t bits_shift_left(const Instruction *instruction, const uint64_t *x) {
    return x[1] < 64 ? x[0] << x[1] : 0;
}

uint64_t bits_shift_right(const Instruction *instruction, const uint64_t *x) {
    if (is_signed(instruction->type)) return (int64_t)x[0] >> (x[1] < 64 ? x[1] : 63);
    return x[1] < 64 ? x[0] >> x[1] : 0;
}

/* A count of bits, which .clamp limits to 32 and .wrap takes modulo 32. */
static int bit_count(const Instruction *instruction, uint64_t count) {
    return (int)(has(instruction, FLAG_CLAMP) ? (count < 32 ? count : 32) : count & 31);
}

uint64_t bits_funnel(const Instruction *instruction, const uint64_t *x) {
    uint64_t both = x[1] << 32 | x[0];
    int count = bit_count(instruction, x[2]);
    return has(instruction, FLAG_LEFT) ? both << count >> 32 : both >> count;
}

uint64_t bits_count(const Instruction *instruction, const uint64_t *x) {
    return __builtin_popcountll(x[0]);
}

static int width_of(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

uint64_t bits_leading_zeros(const Instruction *instruction, const uint64_t *x) {
    return bits_of(instruction->type) - width_of(x[0]);
}

uint64_t bits_find(const Instruction *instruction, const uint64_t *x) {
    int width = width_of(is_signed(instruction->type) && (int64_t)x[0] < 0 ? ~x[0] : x[0]);
    if (width == 0) return UINT32_MAX;
    return has(instruction, FLAG_SHIFTAMT) ? bits_of(instruction->type) - width : width - 1;
}

uint64_t bits_nth_set(const Instruction *instruction, const uint64_t *x) {
    int64_t offset = sign_extend(x[2], 32), left = offset < 0 ? -offset : offset;
    if (offset == 0) return x[1] < 32 && x[0] >> x[1] & 1 ? x[1] : UINT32_MAX;
    for (uint64_t at = x[1]; at < 32; at += offset < 0 ? UINT64_MAX : 1)
        if (x[0] >> at & 1 && --left == 0) return at;
    return UINT32_MAX;
}

uint64_t bits_reverse(const Instruction *instruction, const uint64_t *x) {
    uint64_t reversed = 0;
    for (int i = 0; i < bits_of(instruction->type); i++)
        reversed = reversed << 1 | (x[0] >> i & 1);
    return reversed;
}

uint64_t bits_extract(const Instruction *instruction, const uint64_t *x) {
    uint64_t length = x[2] & 0xff, shifted = bits_shift_right(instruction, (uint64_t[]){x[0], x[1] & 0xff});
    if (length == 0) return 0;
    return is_signed(instruction->type) ? (uint64_t)sign_extend(shifted, (int)length)
                                        : low_bits(shifted, (int)length);
}

uint64_t bits_insert(const Instruction *instruction, const uint64_t *x) {
    uint64_t start = x[2] & 0xff;
    if (start >= 64) return x[1];
    uint64_t mask = low_bits(UINT64_MAX, (int)(x[3] & 0xff)) << start;
    return (x[1] & ~mask) | (x[0] << start & mask);
}

uint64_t bits_mask(const Instruction *instruction, const uint64_t *x) {
    return low_bits(UINT64_MAX, bit_count(instruction, x[1])) << bit_count(instruction, x[0]);
}

uint64_t bits_extend(const Instruction *instruction, const uint64_t *x) {
    int count = bit_count(instruction, x[1]);
    return is_signed(instruction->type) && count > 0 ? (uint64_t)sign_extend(x[0], count)
                                                     : low_bits(x[0], count);
}

uint64_t bits_permute(const Instruction *instruction, const uint64_t *x) {
    static const uint16_t selectors[][4] = {
        [PERMUTE_F4E] = {0x3210, 0x4321, 0x5432, 0x6543}, [PERMUTE_B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
        [PERMUTE_RC8] = {0x0000, 0x1111, 0x2222, 0x3333}, [PERMUTE_ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
        [PERMUTE_ECR] = {0x0000, 0x1110, 0x2210, 0x3210}, [PERMUTE_RC16] = {0x1010, 0x3232, 0x1010, 0x3232}};
    uint64_t both = x[1] << 32 | x[0], result = 0;
    uint64_t selector =
        instruction->variant == PERMUTE_ANY ? x[2] : selectors[instruction->variant][x[2] & 3];
    for (int i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = both >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

uint64_t bits_select(const Instruction *instruction, const uint64_t *x) {
    return x[2] ? x[0] : x[1];
}

uint64_t bits_select_by_sign(const Instruction *instruction, const uint64_t *x) {
    bool first = instruction->types[1] == TYPE_F32 ? float_source(instruction, x[2], TYPE_F32) >= 0
                                                   : (int64_t)x[2] >= 0;
    return first ? x[0] : x[1];
}
