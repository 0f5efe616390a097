/* atom and red. Lanes take their turns in order. */
#include "emulator/arithmetic/floats.h"
#include "emulator/arithmetic/formulas.h"
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/transfers.h"

static int element_count(const Instruction *instruction) {
    return (instruction->in_count - 1) / (has(instruction, FLAG_CAS) ? 2 : 1);
}

bool accepts_atomic(const Instruction *instruction) {
    int count = element_count(instruction);
    return count > 0 && (count & (count - 1)) == 0 && element_bytes(instruction->types[0]) >= 2 &&
           count * element_bytes(instruction->types[0]) <= 16 &&
           (instruction->out_count == 0 || instruction->out_count == count);
}

/* In global memory, an f32 addition flushes subnormals. */
static uint64_t combine_floats(const Instruction *instruction, uint64_t old, uint64_t value, bool global) {
    bool adds = has(instruction, FLAG_ADD), flushes = adds && global && instruction->type == TYPE_F32;
    Instruction plain = {.type = instruction->type,
                         .in_count = 2,
                         .flags = (uint64_t)flushes << FLAG_FTZ,
                         .variant = adds                         ? DO_ADD
                                    : has(instruction, FLAG_MIN) ? DO_MIN
                                                                 : DO_MAX};
    int bits = bits_of(instruction->type);
    uint64_t result = 0;
    for (int half = 0; half <= instruction->paired; half++) {
        uint64_t x[3] = {low_bits(old >> half * bits, bits), low_bits(value >> half * bits, bits), 0};
        result |= (adds ? real_arithmetic : real_extreme)(&plain, x) << half * bits;
    }
    return result;
}

static uint64_t combine(const Instruction *instruction, uint64_t old, uint64_t value, bool global) {
    TypeClass class = type_infos[instruction->type].class;
    if (has(instruction, FLAG_EXCH)) return value;
    if (class == CLASS_FLOAT) return combine_floats(instruction, old, value, global);
    if (has(instruction, FLAG_ADD)) return old + value;
    if (has(instruction, FLAG_AND)) return old & value;
    if (has(instruction, FLAG_OR)) return old | value;
    if (has(instruction, FLAG_XOR)) return old ^ value;
    if (has(instruction, FLAG_INC)) return old >= value ? 0 : old + 1;
    if (has(instruction, FLAG_DEC)) return old == 0 || old > value ? value : old - 1;
    bool less = class == CLASS_SIGNED ? (int64_t)old < (int64_t)value : old < value;
    return less == has(instruction, FLAG_MIN) ? old : value;
}

/* Returns whether memory has changed. */
static bool update(Warp *warp, const Access *access, unsigned lane) {
    const Instruction *instruction = access->instruction;
    size_t size = element_bytes(instruction->types[0]), count = element_count(instruction);
    char *memory = access->region->data + access->offsets[lane];
    uint64_t olds[8] = {0}, values[8] = {0};
    bool swaps = has(instruction, FLAG_CAS), matches = true, changed = false;
    for (size_t i = 0; i < count; i++) {
        memcpy(&olds[i], memory + i * size, size);
        olds[i] = extend(olds[i], instruction->types[0]);
        values[i] = source(warp, instruction->in[1 + i], lane);
        matches &= !swaps || values[i] == olds[i];
        values[i] = swaps ? source(warp, instruction->in[1 + count + i], lane)
                          : combine(instruction, olds[i], values[i], access->region->space == SPACE_GLOBAL);
    }
    for (size_t i = 0; i < count; i++) {
        changed |= matches && memcmp(memory + i * size, &values[i], size) != 0;
        if (matches) memcpy(memory + i * size, &values[i], size);
        if (instruction->out_count) set_result(warp, instruction->out[i], lane, olds[i]);
    }
    return changed;
}

/* What is added to an uninitialised value is uninitialised, and so is what comes back. */
static void follow_undefined(Warp *warp, const Access *access, unsigned lane) {
    const Instruction *instruction = access->instruction;
    Mark found[MAX_TRANSFER], left[MAX_TRANSFER];
    int found_origin = 0, origin = 0;
    if (access->region->undefined_count && undefined_load(warp, access, lane, found))
        for (uint32_t i = 0; i < access->bytes; i++)
            found_origin = found[i].bits ? found[i].origin : found_origin;
    if (!has(instruction, FLAG_EXCH)) origin = found_origin;
    for (int i = 1; i < instruction->in_count; i++)
        if (undefined_bits(warp, instruction->in[i], lane))
            origin = undefined_origin(warp, instruction->in[i], lane);
    for (uint32_t i = 0; i < access->bytes; i++)
        left[i] = (Mark){UINT8_MAX, origin};
    undefined_store(warp, access, lane, origin ? left : NULL);
    for (int i = 0; i < instruction->out_count; i++)
        undefined_set(warp, instruction->out[i], lane, found_origin ? UINT64_MAX : 0, found_origin);
}

void run_atomic(Warp *warp, const Instruction *instruction, Lanes lanes) {
    Access access;
    if (has(instruction, FLAG_RELEASE) || has(instruction, FLAG_ACQ_REL)) run_fence(warp, instruction, lanes);
    access_start(&access, warp, instruction, lanes, instruction->in[0], instruction->offset,
                 instruction->space, element_bytes(instruction->types[0]) * element_count(instruction), true);
    while (access_next(&access, warp)) {
        Lanes changed = 0;
        FOR_LANES(lane, access.lanes) {
            if (warp->has_undefined || access.region->undefined_count) follow_undefined(warp, &access, lane);
            changed |= (Lanes)update(warp, &access, lane) << lane;
        }
        races_update(warp, &access, manner_of(instruction), changed);
        warp->run->changes += changed != 0;
        if (changed != access.lanes && instruction->out_count) note_poll(warp, access.region);
    }
}
