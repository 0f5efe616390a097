/* Finds two accesses to a byte, one of them a write, that nothing orders. It does not matter in which order
 * the emulator happened to run them. */
#pragma once

#include "emulator/machine/memory.h"

typedef enum {
    MANNER_PLAIN,
    MANNER_AGREED,  /* a plain write of the value that another thread has just written too */
    MANNER_PENDING, /* the write of a cp.async that has not been waited for */
    MANNER_HINT,    /* a plain read that only decides whether an atomic is needed */
    MANNER_VOLATILE,
    MANNER_ATOMIC,
    MANNER_BLOCK_ATOMIC, /* atomic only within its block */
    MANNER_SWAP,         /* compare-and-swap, before which it is usual to read the old value plainly */
} Manner;

/* An access, as the checker remembers it. */
typedef struct {
    Time time;
    uint32_t block;
    uint16_t thread, manner;
    uint32_t instruction;
} Stamp;

/* races.c. Each looks at the lanes that access_next has taken. `changed` are those that changed a value. */
void races_read(Warp *warp, const Access *access, Manner manner);
void races_write(Warp *warp, const Access *access, Manner manner, Lanes changed);
void races_update(Warp *warp, const Access *access, Manner manner, Lanes changed); /* reads and writes */

/* A lane has waited for its cp.async. */
void races_complete(Warp *warp, unsigned lane, Region *region, uint64_t offset, uint32_t bytes);

/* A block starts, or all its threads pass a barrier. */
void races_sync_block(Run *run, Block *block);

/* order.c */
Time races_tick(Run *run);
void races_pass_barrier(Run *run, Block *block, const Barrier *barrier, uint32_t passing_warps);
void races_meet(Warp *warp, Lanes lanes, bool orders_writes);
void races_fence(Warp *warp, Lanes lanes, bool whole_gpu);

/* Before a write to a flag in global memory. The block's reads have their values by its last barrier, so they
 * need no fence. CUB's algorithms that work in place count on that. */
void races_release_reads(Warp *warp);

/* intent.c: sets the `variant` of each load of a decoded kernel to the Manner in which it is checked. */
void races_read_intent(Code *code);

/* Whether an earlier access comes before what a lane does now, in every schedule. */
bool races_is_ordered(const Warp *warp, unsigned lane, Stamp earlier, bool is_read);
