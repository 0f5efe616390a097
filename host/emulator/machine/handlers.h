/* The handlers that the table of instructions names, and the tests of their operands. */
#pragma once

#include "emulator/machine/machine.h"

typedef bool Accepts(const Instruction *);

/* arithmetic/lanes.c */
enum { TAKES_CARRY = 1 };
Handler run_formula, run_compare, run_with_carry, run_move, run_nothing;
Accepts accepts_move;

/* special.c */
Handler run_clock, run_active_mask, run_sleep;

/* warp.c */
Handler run_exit, run_trap, run_indexed_branch;

/* calls.c */
enum { STACK_ALLOCATE, STACK_SAVE, STACK_RESTORE };
Handler run_call, run_return, run_stack;

/* library.c: printf, assert, malloc and free; NULL for any other. */
Handler *library_function(const char *name);

/* transfers.c */
Handler run_load, run_store, run_fence;
Accepts accepts_load, accepts_store;

/* atomics.c */
Handler run_atomic;
Accepts accepts_atomic;

/* copies.c */
Handler run_async_copy, run_bulk_copy, run_commit, run_copy_wait;
Accepts accepts_bulk_copy;

/* mbarriers.c */
enum { MBARRIER_INIT, MBARRIER_ARRIVE, MBARRIER_DROP, MBARRIER_COPIES, MBARRIER_EXPECT, MBARRIER_TEST };
Handler run_mbarrier;
Formula mbarrier_pending_count;

/* Tells the barrier at `base` + `offset` that a lane's bulk copy has brought so many bytes. */
void mbarrier_deliver(Warp *warp, const Instruction *instruction, unsigned lane, Operand base, int64_t offset,
                      uint32_t bytes);

/* matrix/ */
Handler run_product, run_tiles, run_transpose, run_fragment;
Accepts accepts_product, accepts_tiles, accepts_fragment;

/* barriers.c */
enum { BARRIER_ALIGNED = 1 };
Handler run_barrier;

/* collectives.c */
enum { WARP_SYNC, WARP_SHUFFLE, WARP_VOTE, WARP_MATCH, WARP_REDUCE, WARP_ELECT };
Handler run_collective;

/* For an instruction that the whole warp must run together: holds `lanes` until it is there, and says if so.
 */
bool warp_gather(Warp *warp, const Instruction *instruction, Lanes lanes);
