/* Loads and stores, for the handlers that are made of them. */
#pragma once

#include "emulator/checks/races.h"
#include "emulator/machine/memory.h"

#include <string.h>

/* Bytes on their way to or from memory, each with its mark: see checks/undefined.h. */
enum { MAX_TRANSFER = 32 };
typedef struct {
    char bytes[LANES][MAX_TRANSFER];
    Mark marks[LANES][MAX_TRANSFER];
    bool marked; /* if not, `marks` has not been filled */
} Cargo;

/* A lane's marks, to be written. */
static inline Mark *cargo_marks(Cargo *cargo, unsigned lane) {
    if (!cargo->marked) memset(cargo->marks, 0, sizeof cargo->marks);
    cargo->marked = true;
    return cargo->marks[lane];
}

/* A b128 is two registers of 64 bits. */
static inline int element_bytes(Type type) {
    return bits_of(type) > 64 ? 8 : bits_of(type) / 8;
}

/* These serve all of a started access, and tell the checkers. */
void transfer_in(Warp *warp, Access *access, Manner manner, Cargo *cargo);
void transfer_out(Warp *warp, Access *access, Manner manner, const Cargo *cargo);

/* One step of transfer_out, after access_next. */
void transfer_to_region(Warp *warp, const Access *access, Manner manner, const Cargo *cargo);

/* Between registers and the first `count` * `size` bytes of the lanes' cargo. */
void cargo_pack(Warp *warp, Cargo *cargo, const Operand *from, int count, int size, Lanes lanes);
void cargo_unpack(Warp *warp, const Cargo *cargo, const Operand *to, int count, Type type, Lanes lanes);

Manner manner_of(const Instruction *instruction);
void note_poll(Warp *warp, const Region *region);
