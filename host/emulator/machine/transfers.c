#include "emulator/machine/transfers.h"

#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"

#include <string.h>

static bool is_transfer(int count, Type type) {
    return count > 0 && (count & (count - 1)) == 0 && element_bytes(type) > 0 &&
           count * element_bytes(type) <= MAX_TRANSFER;
}

bool accepts_load(const Instruction *instruction) {
    return is_transfer(instruction->out_count, instruction->types[0]);
}

bool accepts_store(const Instruction *instruction) {
    return is_transfer(instruction->in_count - 1, instruction->types[0]);
}

Manner manner_of(const Instruction *instruction) {
    if (has(instruction, FLAG_VOLATILE)) return MANNER_VOLATILE;
    if (has(instruction, FLAG_CTA)) return MANNER_BLOCK_ATOMIC;
    if (has(instruction, FLAG_CAS)) return MANNER_SWAP;
    bool atomic = instruction->run == run_atomic || has(instruction, FLAG_RELAXED) ||
                  has(instruction, FLAG_ACQUIRE) || has(instruction, FLAG_RELEASE);
    return atomic ? MANNER_ATOMIC : MANNER_PLAIN;
}

void note_poll(Warp *warp, const Region *region) {
    warp->polled |= region->space == SPACE_GLOBAL || region->space == SPACE_SHARED;
    warp->run->polled_global |= region->space == SPACE_GLOBAL;
}

/* With a constant size, each case is a move or two and no call. */
static inline void copy_word(void *to, const void *from, uint32_t bytes) {
    switch (bytes) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8);
    }
}

static inline void copy(void *to, const void *from, uint32_t bytes) {
    if (bytes <= 8)
        copy_word(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

static inline bool differ(const void *a, const void *b, uint32_t bytes) {
    return bytes == 4 ? memcmp(a, b, 4) != 0 : memcmp(a, b, bytes) != 0;
}

static void load_region(Warp *warp, const Access *access, Cargo *cargo) {
    FOR_LANES(lane, access->lanes)
        copy(cargo->bytes[lane], access->region->data + access->offsets[lane], access->bytes);
    if (!access->region->undefined_count) return;
    FOR_LANES(lane, access->lanes) {
        Mark marks[MAX_TRANSFER];
        if (undefined_load(warp, access, lane, marks))
            copy(cargo_marks(cargo, lane), marks, access->bytes * sizeof(Mark));
    }
}

void transfer_in(Warp *warp, Access *access, Manner manner, Cargo *cargo) {
    cargo->marked = false;
    while (access_next(access, warp)) {
        races_read(warp, access, manner);
        if (manner != MANNER_PLAIN) note_poll(warp, access->region);
        load_region(warp, access, cargo);
    }
}

void transfer_to_region(Warp *warp, const Access *access, Manner manner, const Cargo *cargo) {
    Region *region = access->region;
    Lanes changed = 0;
    if (region->space != SPACE_LOCAL) barriers_note_store(warp, access->instruction, access->lanes);
    FOR_LANES(lane, access->lanes) {
        char *to = region->data + access->offsets[lane];
        bool changes = differ(to, cargo->bytes[lane], access->bytes);
        if (cargo->marked || region->undefined_count)
            changes |= undefined_store(warp, access, lane, cargo->marked ? cargo->marks[lane] : NULL);
        copy(to, cargo->bytes[lane], access->bytes);
        changed |= (Lanes)changes << lane;
    }
    warp->run->changes += changed != 0;
    races_write(warp, access, manner, changed);
}

void transfer_out(Warp *warp, Access *access, Manner manner, const Cargo *cargo) {
    while (access_next(access, warp))
        transfer_to_region(warp, access, manner, cargo);
}

void cargo_pack(Warp *warp, Cargo *cargo, const Operand *from, int count, int size, Lanes lanes) {
    cargo->marked = false;
    for (size_t i = 0; i < (size_t)count; i++) {
        FOR_LANES(lane, lanes) {
            uint64_t value = source(warp, from[i], lane);
            copy_word(cargo->bytes[lane] + i * size, &value, size);
        }
        if (!warp->has_undefined) continue;
        FOR_LANES(lane, undefined_lanes(warp, from[i]) & lanes)
            undefined_to_marks(warp, from[i], lane, cargo_marks(cargo, lane) + i * size, size);
    }
}

void cargo_unpack(Warp *warp, const Cargo *cargo, const Operand *to, int count, Type type, Lanes lanes) {
    int size = element_bytes(type);
    for (size_t i = 0; i < (size_t)count; i++) {
        FOR_LANES(lane, lanes) {
            uint64_t value = 0;
            copy_word(&value, cargo->bytes[lane] + i * size, size);
            set_result(warp, to[i], lane, extend(value, type));
        }
        if (cargo->marked)
            FOR_LANES(lane, lanes)
                undefined_from_marks(warp, to[i], lane, cargo->marks[lane] + i * size, size);
        else if (warp->has_undefined)
            undefined_clear_operand(warp, to[i], lanes);
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define GATHER(name, Word)                                                                            \
    VECTORISED static void name(Word *restrict to, const char *from, const Access *restrict access) { \
        if (access->lanes == ALL_LANES)                                                               \
            for (int lane = 0; lane < LANES; lane++)                                                  \
                memcpy(&to[lane], from + access->offsets[lane], sizeof(Word));                        \
        else                                                                                          \
            FOR_LANES(lane, access->lanes)                                                            \
                memcpy(&to[lane], from + access->offsets[lane], sizeof(Word));                        \
    }

GATHER(gather_words, uint32_t)
GATHER(gather_doubles, uint64_t)
// NOLINTEND(bugprone-macro-parentheses)

static bool fills_registers(const Instruction *instruction, int size) {
    bool fills = size >= 4;
    for (int i = 0; i < instruction->out_count; i++)
        fills &= instruction->out[i].bits == 8 * size;
    return fills;
}

/* The usual load goes straight to its registers. */
static void load_directly(Warp *warp, const Access *access, size_t size) {
    const Instruction *instruction = access->instruction;
    for (size_t i = 0; i < instruction->out_count; i++) {
        if (size == 4)
            gather_words(lanes_of(warp, instruction->out[i]), access->region->data + i * size, access);
        else
            gather_doubles(lanes_of(warp, instruction->out[i]), access->region->data + i * size, access);
        if (warp->has_undefined) undefined_clear_operand(warp, instruction->out[i], access->lanes);
    }
}

void run_load(Warp *warp, const Instruction *instruction, Lanes lanes) {
    int size = element_bytes(instruction->types[0]);
    bool may_poll = manner_of(instruction) != MANNER_PLAIN;
    Access access;
    access_start(&access, warp, instruction, lanes, instruction->in[0], instruction->offset,
                 instruction->space, size * instruction->out_count, false);
    while (access_next(&access, warp)) {
        races_read(warp, &access, instruction->variant);
        if (may_poll) note_poll(warp, access.region);
        if (fills_registers(instruction, size) &&
            !(access.region->undefined_count && undefined_among(&access))) {
            load_directly(warp, &access, size);
        } else {
            Cargo cargo;
            cargo.marked = false;
            load_region(warp, &access, &cargo);
            cargo_unpack(warp, &cargo, instruction->out, instruction->out_count, instruction->types[0],
                         access.lanes);
        }
    }
}

void run_store(Warp *warp, const Instruction *instruction, Lanes lanes) {
    int size = element_bytes(instruction->types[0]), count = instruction->in_count - 1;
    Access access;
    Cargo cargo;
    if (has(instruction, FLAG_RELEASE)) run_fence(warp, instruction, lanes);
    access_start(&access, warp, instruction, lanes, instruction->in[0], instruction->offset,
                 instruction->space, size * count, true);
    cargo_pack(warp, &cargo, instruction->in + 1, count, size, lanes);
    transfer_out(warp, &access, manner_of(instruction), &cargo);
}

/* Memory is always up to date here, so a fence matters only to the checker. */
void run_fence(Warp *warp, const Instruction *instruction, Lanes lanes) {
    races_fence(warp, lanes, !has(instruction, FLAG_CTA));
}
