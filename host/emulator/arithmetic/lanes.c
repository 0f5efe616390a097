/* Handlers that work out an instruction lane by lane. */
#include "emulator/arithmetic/formulas.h"
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"

/* Sources that are pairs give their halves in turn, and others stay as they are. */
static uint64_t apply_to_halves(const Instruction *instruction, const uint64_t *x) {
    uint64_t result = 0;
    for (int half = 0; half < 2; half++) {
        uint64_t parts[5] = {0};
        for (int i = 0; i < instruction->in_count; i++) {
            Type type = type_infos[instruction->in[i].type].half;
            parts[i] = type ? extend(x[i] >> half * bits_of(type), type) : x[i];
        }
        int bits = bits_of(instruction->type);
        result |= low_bits(instruction->formula(instruction, parts), bits) << half * bits;
    }
    return result;
}

void run_formula(Warp *warp, const Instruction *instruction, Lanes lanes) {
    bool in_halves = instruction->paired && type_infos[instruction->in[0].type].half;
    FOR_LANES(lane, lanes) {
        uint64_t x[5] = {0};
        for (int i = 0; i < instruction->in_count; i++)
            x[i] = source(warp, instruction->in[i], lane);
        set_result(warp, instruction->out[0], lane,
                   in_halves ? apply_to_halves(instruction, x) : instruction->formula(instruction, x));
    }
}

/* The second result is that of the opposite comparison, or of the upper halves. */
void run_compare(Warp *warp, const Instruction *instruction, Lanes lanes) {
    FOR_LANES(lane, lanes) {
        uint64_t a = source(warp, instruction->in[0], lane), b = source(warp, instruction->in[1], lane);
        bool other = source(warp, instruction->in[2], lane);
        bool first = comparison_holds(instruction, a, b, instruction->type);
        bool second =
            instruction->paired ? comparison_holds(instruction, a >> 16, b >> 16, instruction->type) : !first;
        set_result(warp, instruction->out[0], lane, combine_truths(instruction, first, other));
        set_result(warp, instruction->out[1], lane, combine_truths(instruction, second, other));
    }
}

/* A subtraction adds the complement, so its carry means that nothing was borrowed. NVIDIA's own division of
 * 128 bits counts on that. */
void run_with_carry(Warp *warp, const Instruction *instruction, Lanes lanes) {
    int bits = bits_of(instruction->type);
    FOR_LANES(lane, lanes) {
        uint64_t x[3] = {source(warp, instruction->in[0], lane), source(warp, instruction->in[1], lane), 0};
        bool multiplies = instruction->formula == integer_multiply;
        unsigned __int128 a = low_bits(multiplies ? integer_multiply(instruction, x) : x[0], bits);
        unsigned __int128 b = low_bits(multiplies ? source(warp, instruction->in[2], lane) : x[1], bits);
        bool subtracts = instruction->formula == integer_sub;
        bool carry = instruction->variant == TAKES_CARRY ? warp->carry >> lane & 1 : subtracts;
        unsigned __int128 total = a + (subtracts ? low_bits(~(uint64_t)b, bits) : b) + carry;
        if (has(instruction, FLAG_CC))
            warp->carry = (warp->carry & ~(1U << lane)) | (Lanes)(total >> bits & 1) << lane;
        set_result(warp, instruction->out[0], lane, (uint64_t)total);
    }
}

bool accepts_move(const Instruction *instruction) {
    int outs = instruction->out_count, ins = instruction->in_count, bits = bits_of(instruction->type);
    if (outs == 1 && ins == 1) return bits <= 64;
    return outs <= 4 && ins <= 4 && outs != 3 && ins != 3 && bits >= 8 * outs && bits >= 8 * ins &&
           bits <= 64 * outs && bits <= 64 * ins;
}

/* Joins the sources and splits the whole among the results. With `undefined`, it does so with their marks. */
static void regroup(Warp *warp, const Instruction *instruction, int lane, bool undefined) {
    int bits = bits_of(instruction->types[0]), in_bits = bits / instruction->in_count,
        out_bits = bits / instruction->out_count;
    unsigned __int128 whole = 0;
    int origin = 0;
    for (int i = 0; i < instruction->in_count; i++) {
        Operand in = instruction->in[i];
        uint64_t part =
            undefined ? undefined_bits(warp, in, lane) : source(warp, in, lane) + instruction->offset;
        if (undefined && part) origin = undefined_origin(warp, in, lane);
        whole |= (unsigned __int128)low_bits(part, in_bits) << i * in_bits;
    }
    for (int i = 0; i < instruction->out_count; i++) {
        uint64_t part = low_bits((uint64_t)(whole >> i * out_bits), out_bits);
        if (undefined)
            undefined_set(warp, instruction->out[i], lane, part, origin);
        else
            set_result(warp, instruction->out[i], lane, part);
    }
}

void run_move(Warp *warp, const Instruction *instruction, Lanes lanes) {
    FOR_LANES(lane, lanes) {
        if (warp->has_undefined) regroup(warp, instruction, (int)lane, true);
        regroup(warp, instruction, (int)lane, false);
    }
}

void run_nothing(Warp *warp, const Instruction *instruction, Lanes lanes) {}
