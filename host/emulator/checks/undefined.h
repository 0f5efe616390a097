/* Follows uninitialised values from shared memory, bit by bit, until one reaches an output, an address or a
 * branch. Only to load one is no fault.
 *
 * An origin is a small number for the instruction that first read such a value. A byte of shared or local
 * memory has a Mark: zeros if it is defined, or else its undefined bits, with an origin or NEVER_WRITTEN. */
#pragma once

#include "emulator/machine/memory.h"

enum { NEVER_WRITTEN = 255 };

/* Of one register: the lanes in which it has undefined bits, and those bits. */
typedef struct RegisterMarks {
    Lanes lanes;
    uint8_t origins[LANES];
    uint64_t bits[LANES];
} RegisterMarks;

static inline Lanes undefined_lanes(const Warp *warp, Operand operand) {
    return warp->has_undefined && operand.bank == BANK_REGISTERS ? warp->marks[operand.slot].lanes : 0;
}

static inline int undefined_origin(const Warp *warp, Operand operand, unsigned lane) {
    return undefined_lanes(warp, operand) >> lane & 1 ? warp->marks[operand.slot].origins[lane] : 0;
}

uint64_t undefined_bits(const Warp *warp, Operand operand, unsigned lane);
void undefined_set(Warp *warp, Operand operand, unsigned lane, uint64_t bits, int origin);

static inline void undefined_clear_operand(Warp *warp, Operand operand, Lanes lanes) {
    if (warp->has_undefined) warp->marks[operand.slot].lanes &= ~lanes;
}

void undefined_clear(Warp *warp, const Instruction *instruction, Lanes lanes); /* its results */

/* For a shuffle from a lane that takes no part. */
int undefined_shuffle_origin(Run *run, const Instruction *instruction);

/* Before any instruction of a warp that has undefined values. `lanes` are those of `group` that pass its
 * guard. */
void undefined_follow(Warp *warp, const Instruction *instruction, Lanes group, Lanes lanes);

/* Ends the run if the operand is undefined. `use` is what it would become: "an address". */
void undefined_refuse(Warp *warp, const Instruction *instruction, Operand operand, Lanes lanes,
                      const char *use);

void undefined_start_block(Run *run, Block *block);

/* For a region with undefined bytes: whether the access has any, and those of one lane's part. */
bool undefined_among(const Access *access);
bool undefined_load(Warp *warp, const Access *access, unsigned lane, Mark *marks);

/* `marks` is NULL for defined bytes. Returns whether any of the bytes had never been written. */
bool undefined_store(Warp *warp, const Access *access, unsigned lane, const Mark *marks);
void undefined_copy(Region *region, size_t to, size_t from, size_t bytes);

void undefined_to_marks(const Warp *warp, Operand operand, unsigned lane, Mark *marks, int count);
void undefined_from_marks(Warp *warp, Operand operand, unsigned lane, const Mark *marks, int count);
