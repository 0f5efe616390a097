/* The state of a launch: a run has blocks, and a block has warps. */
#pragma once

#include "emulator/code.h"

enum { MAX_WARPS = 32, BARRIERS = 16 };

/* For a function whose loops over the lanes should use the widest vectors that the CPU has. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#define VECTORISED_FMA __attribute__((target_clones("fma", "default")))
#else
#define VECTORISED
#define VECTORISED_FMA
#endif

/* A run's logical clock. It advances at each barrier and fence, and 0 is never. */
typedef uint32_t Time;

typedef struct Run Run;
typedef struct Block Block;

/* Which bits of a byte are uninitialised, and why: see checks/undefined.h. */
typedef struct {
    uint8_t bits, origin;
} Mark;

/* A tensor, a variable, a shared array, the parameters, or the local memory of a warp. */
typedef struct Region {
    struct Region *next;
    char *data;
    uint64_t start, bytes; /* `start` is its generic address */
    Space space;
    bool workspace; /* these two as in an Extent */
    int64_t id;
    const char *name;
    int element_bytes;   /* 0 if unknown */
    struct Page **pages; /* for the checker of races */
    Mark *undefined;     /* one for each byte */
    uint64_t undefined_count;
    struct Mirror *mirror; /* in a sample, which has `data` in it */
} Region;

/* When lanes of a warp last met: all of them, and each pair. */
typedef struct {
    Time all, latest;
    Time (*pairs)[LANES];
} Meetings;

/* A call that a lane is inside. */
typedef struct Call {
    struct Call *outer;
    const Instruction *instruction;
    const Function *function;
    uint32_t caller_frame, caller_top;
    bool saved; /* the function was active already, and `registers` has its values */
    size_t room;
    struct SavedRegister *registers;
} Call;

struct Warp {
    char *banks[2];
    Run *run;
    Block *block;
    int index;
    Lanes live;    /* not ended */
    Lanes waiting; /* at a barrier, or for other lanes */
    Lanes yielded; /* has had its turn in this round */
    Lanes carry;
    bool polled; /* since its last backward branch, it has looked at a flag and changed nothing */
    uint32_t next[LANES];

    Lanes gathering; /* those of `waiting` that wait for other lanes */
    const Instruction *waits_at[LANES];
    Lanes members[LANES];
    Lanes arrived[BARRIERS], held[BARRIERS]; /* `arrived` become `held` when the whole warp is there */

    Region local; /* a lane's stack is `stride` bytes */
    uint32_t stride, top[LANES], depth[LANES];
    Call *calls[LANES], *spare_calls;
    Lanes in_calls;

    struct Copies *copies; /* of cp.async */

    struct Tallies *tallies; /* these two for a sample */
    struct Loop *loops;

    /* For the checkers. */
    bool has_undefined, frozen; /* `frozen` at a fault */
    struct RegisterMarks *marks;
    Meetings synced, conferred; /* at __syncwarp; and at any collective, which orders only earlier reads */
    Time knows[MAX_WARPS];      /* when it last passed a barrier that each other warp had reached */
    Time acquired[LANES];       /* the latest write to a flag that each lane has seen or heard of */
    bool has_acquired;
    size_t last_fence;
    bool unfenced;       /* it has done something since its last fence */
    uint64_t stores_run; /* since the last barrier: a bit for each instruction, modulo 64 */
    const Instruction *last_store;
    Lanes last_storers;
};

typedef struct {
    uint32_t warps;         /* a bit for each that has arrived */
    int arrivals, expected; /* in warps; `expected` is 0 for the whole block */
    int votes, voters;
    Time arrived_at[MAX_WARPS];
    const Instruction *first; /* where the first thread arrived */
    int first_thread;
} Barrier;

/* A thread that ended while others were still to pass a barrier. */
typedef struct {
    const Instruction *store, *barrier;
    int thread;
} Departure;

struct Block {
    Block *next;
    uint64_t serial; /* its place in the grid */
    uint16_t number; /* its place in a sample, from 1 */
    Warp *warps;
    uint32_t live_warps;
    Region *arrays;
    Barrier barriers[BARRIERS];
    Departure departed, skipped;
    Time synced;         /* its start, or the last barrier of all its threads */
    Time reads_released; /* what `synced` was at its last write to a flag */
    struct ReadLog *reads;
    int64_t pending_copies;
    bool written; /* shared memory has been, since `synced` */
};

struct Run {
    Escape escape;
    Arena arena;
    Program *program;
    const Code *code;
    const EmulatedLaunch *launch;
    struct Sampler *sampler;      /* if only a sample of the blocks runs, and the checkers rest */
    int thread_count, warp_count; /* of a block */
    uint64_t block_count, started, resident_count;
    Block *resident, **resident_end, *spare;
    Warp *current;
    Region parameters, *regions;
    uint64_t grid_barrier; /* the address of the workspace of cooperative groups */
    EmulatedWork work;
    uint64_t changes; /* stores that changed memory, and blocks that ended */
    bool polled, polled_global;

    Time now;
    struct Fences *fences; /* by block */
    uint64_t fences_room;
    struct Origins *origins;
};

static inline void *lanes_of(const Warp *warp, Operand operand) {
    return warp->banks[operand.bank] + (size_t)operand.slot * SLOT_BYTES;
}

/* Extended as the instruction's type has it. */
static inline uint64_t source(const Warp *warp, Operand operand, unsigned lane) {
    const void *values = lanes_of(warp, operand);
    uint64_t value = operand.bits > 32 ? ((const uint64_t *)values)[lane] : ((const uint32_t *)values)[lane];
    return extend(value, operand.type) ^ operand.negated;
}

static inline void set_result(Warp *warp, Operand operand, unsigned lane, uint64_t value) {
    if (operand.bits > 32)
        ((uint64_t *)lanes_of(warp, operand))[lane] = value;
    else
        ((uint32_t *)lanes_of(warp, operand))[lane] = low_bits(value, operand.bits);
}

static inline int thread_of(const Warp *warp, unsigned lane) {
    return warp->index * LANES + (int)lane;
}

static inline unsigned first_lane(Lanes lanes) {
    return __builtin_ctz(lanes);
}

static inline uint32_t index_of(const Warp *warp, const Instruction *instruction) {
    return instruction - warp->run->code->instructions;
}

/* Lane i has bit i. Loops that look here vectorise, and those that shift do not. */
extern const Lanes lane_bits[LANES];

/* grid.c: prepares a run, whose arena the caller releases; and runs it, under escape_catch. */
Status run_prepare(Run *run, Program *program, const EmulatedLaunch *launch);
void run_grid(void *argument);

/* warp.c: runs each lane that can run until it waits, ends or has had its turn. Says whether any could. */
bool warp_take_turn(Warp *warp);
void warp_end_lanes(Warp *warp, Lanes lanes);

/* copies.c: waits for all of these lanes' cp.async. */
void copies_complete(Warp *warp, Lanes lanes);

/* calls.c: makes room for `bytes` on the stack of each lane. */
void warp_reserve_stack(Warp *warp, uint32_t bytes);
char *warp_frame(const Warp *warp, unsigned lane); /* of the function that the lane is in */

/* barriers.c and collectives.c: releases those that were waiting only for lanes that have now ended. */
void barriers_note_end(Warp *warp, Lanes ended);
void collectives_note_end(Warp *warp);
void barriers_note_store(Warp *warp, const Instruction *instruction, Lanes lanes);
_Noreturn void barriers_report_deadlock(Run *run);
