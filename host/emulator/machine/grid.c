/* Runs a grid on one thread of the host, in a fixed order. A block runs to its end before the next starts,
 * unless it waits on global memory: then more start, as far as the GPU would hold them, and all take turns.
 */
#include "core/util.h"
#include "emulator/checks/races.h"
#include "emulator/checks/undefined.h"
#include "emulator/machine/memory.h"
#include "emulator/machine/report.h"
#include "emulator/machine/special.h"
#include "emulator/sample/sampler.h"

#include <stdio.h>
#include <string.h>

enum {
    BUSY_ROUNDS_A_BLOCK = 64, /* a block that polls and still changes memory may be waiting too */
    FIRST_SUSPICION = 64,     /* idle rounds */
    ROUNDS_COMPARED = 12,     /* the longest cycle that is recognised */
    GRID_BARRIER_BYTES = 64,
};

EmulatedWork emulated_work;
int64_t emulated_culprit;
volatile sig_atomic_t emulator_interrupted;

static Block *new_block(Run *run) {
    const Code *code = run->code;
    Block *block = arena_take(&run->arena, sizeof *block);
    block->warps = arena_take(&run->arena, run->warp_count * sizeof(Warp));
    block->arrays = arena_take(&run->arena, code->array_count * sizeof(Region));
    for (int i = 0; i < code->array_count; i++) {
        uint64_t bytes = code->arrays[i].dynamic ? run->launch->shared_bytes : code->arrays[i].bytes;
        block->arrays[i] = (Region){.data = arena_take(&run->arena, bytes),
                                    .start = SHARED_WINDOW + ((uint64_t)(i + 1) << SHARED_SLOT_BITS),
                                    .bytes = bytes,
                                    .space = SPACE_SHARED,
                                    .name = code->arrays[i].name,
                                    .undefined = arena_take(&run->arena, bytes * sizeof(Mark))};
    }
    for (int i = 0; i < run->warp_count; i++) {
        Warp *warp = &block->warps[i];
        *warp = (Warp){
            .run = run, .block = block, .index = i, .local = {.start = LOCAL_WINDOW, .space = SPACE_LOCAL}};
        warp->banks[BANK_REGISTERS] = arena_take(&run->arena, (size_t)code->slot_count * SLOT_BYTES);
        warp->banks[BANK_LITERALS] = code->literals;
        warp_reserve_stack(warp, code->kernel->frame_bytes);
        special_fill(warp, true);
    }
    return block;
}

static void start_warp(Warp *warp) {
    const Run *run = warp->run;
    uint64_t *frames = lanes_of(warp, (Operand){.slot = SLOT_FRAME});
    warp->live = low_bits(ALL_LANES, run->thread_count - warp->index * LANES);
    warp->polled = warp->has_acquired = false;
    warp->unfenced = true;
    warp->in_calls = 0;
    warp->last_store = NULL;
    for (int lane = 0; lane < LANES; lane++) {
        warp->next[lane] = warp->depth[lane] = warp->acquired[lane] = 0;
        warp->top[lane] = run->code->kernel->frame_bytes;
        warp->calls[lane] = NULL;
        frames[lane] = LOCAL_WINDOW;
    }
    memset(warp->arrived, 0, sizeof warp->arrived);
    special_fill(warp, false);
}

static void start_block(Run *run) {
    Block *block = run->spare ? run->spare : new_block(run);
    run->spare = block->next;
    block->next = NULL;
    block->serial = run->started++;
    if (run->sampler) sample_start_block(run, block);
    block->live_warps = low_bits(UINT32_MAX, run->warp_count);
    block->departed = block->skipped = (Departure){0};
    for (int i = 0; i < BARRIERS; i++)
        if (block->barriers[i].first) block->barriers[i] = (Barrier){0};
    for (int i = 0; i < run->warp_count; i++)
        start_warp(&block->warps[i]);
    undefined_start_block(run, block);
    races_sync_block(run, block);
    *run->resident_end = block;
    run->resident_end = &block->next;
    run->resident_count++;
}

/* Gives every warp a turn, and retires the blocks that end. Says whether any warp could run. */
static bool run_round(Run *run) {
    bool ran = false;
    Block **link = &run->resident;
    while (*link) {
        Block *block = *link;
        for (int i = 0; i < run->warp_count; i++)
            ran |= warp_take_turn(run->current = &block->warps[i]);
        if (emulator_interrupted) escape_with(&run->escape, fail(STATUS_FAILED, "interrupted"));
        if (block->live_warps) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        block->next = run->spare;
        run->spare = block;
        run->resident_count--;
        run->changes++;
    }
    run->resident_end = link;
    return ran;
}

static uint64_t mix(uint64_t hash, const void *data, size_t bytes) {
    for (const uint64_t *word = data; bytes >= sizeof *word; bytes -= sizeof *word)
        hash = (hash ^ hash >> 29 ^ *word++) * 0x9e3779b97f4a7c15U;
    return hash;
}

static uint64_t hash_of_threads(const Run *run) {
    uint64_t hash = 0;
    for (const Block *block = run->resident; block; block = block->next) {
        for (const Warp *warp = block->warps; warp < block->warps + run->warp_count; warp++) {
            uint64_t places[LANES / 2 + 1] = {(uint64_t)warp->live << 32 | warp->waiting};
            memcpy(places + 1, warp->next, sizeof warp->next);
            hash = mix(hash, places, sizeof places);
            hash = mix(hash, warp->banks[BANK_REGISTERS], (size_t)run->code->slot_count * SLOT_BYTES);
        }
    }
    return hash;
}

/* Rounds in which memory stays as it is. If the threads then come back to an earlier state, they always will.
 */
typedef struct {
    uint64_t rounds, compared_from, hash;
    bool polled;
} Idleness;

static void note_idle_round(Run *run, Idleness *idle) {
    idle->polled |= run->polled;
    if (++idle->rounds < FIRST_SUSPICION || !idle->polled) return;
    if (idle->rounds >= 2 * idle->compared_from) {
        idle->compared_from = idle->rounds;
        idle->hash = hash_of_threads(run);
    } else if (idle->rounds <= idle->compared_from + ROUNDS_COMPARED && hash_of_threads(run) == idle->hash) {
        barriers_report_deadlock(run);
    }
}

static bool has_room(const Run *run) {
    return run->started < run->block_count && (int64_t)run->resident_count < run->launch->resident_blocks;
}

static bool wants_block(const Run *run) {
    return run->started < run->block_count && (!run->sampler || sample_wants_block(run));
}

static void run_blocks(Run *run) {
    Idleness idle = {0};
    for (uint64_t busy = 0; run->resident || wants_block(run);) {
        if (!run->resident) start_block(run);
        uint64_t changes = run->changes;
        run->polled = run->polled_global = false;
        if (!run_round(run)) barriers_report_deadlock(run);
        bool changed = run->changes != changes, waits = run->polled && run->polled_global;
        if (has_room(run) && waits && (!changed || ++busy % BUSY_ROUNDS_A_BLOCK == 0)) {
            if (run->sampler) sample_note_waiting(run);
            /* Growing by a part keeps the cost of waiting for the last block in proportion. */
            for (uint64_t more = 1 + run->resident_count / 4; more > 0 && has_room(run); more--)
                start_block(run);
            changed = true;
        }
        if (changed)
            idle = (Idleness){0};
        else
            note_idle_round(run, &idle);
    }
}

void run_grid(void *argument) {
    Run *run = argument;
    const Signature *signature = &run->code->kernel->signature;
    run->parameters = (Region){.data = arena_take(&run->arena, run->code->parameter_bytes),
                               .start = PARAMETER_WINDOW,
                               .bytes = run->code->parameter_bytes,
                               .space = SPACE_PARAM};
    for (int i = 0; i < signature->count; i++)
        memcpy(run->parameters.data + signature->list[i].offset, run->launch->arguments[i],
               signature->list[i].bytes);
    if (run->launch->cooperative) {
        Extent extent = {arena_take(&run->arena, GRID_BARRIER_BYTES),
                         GRID_BARRIER_BYTES,
                         4,
                         "the grid's barrier",
                         false,
                         0};
        run->grid_barrier = memory_add_extent(run, &extent, true)->start;
    }
    run_blocks(run);
}

static void run_other_warps(void *argument) {
    Run *run = argument;
    for (int round = 0; round < ROUNDS_COMPARED; round++)
        for (Warp *warp = run->current->block->warps; warp < run->current->block->warps + run->warp_count;
             warp++)
            if (warp->live && !warp->frozen) warp_take_turn(run->current = warp);
}

/* A value is also unwritten when a barrier is missing and its writer has yet to run. The race is then the
 * better report, so the block's other warps go on as far as they can. */
static Status prefer_race(Run *run) {
    char first[MAX_MESSAGE_BYTES];
    snprintf(first, sizeof first, "%s", status_reason());
    Status status = STATUS_UNINITIALISED;
    while (status == STATUS_UNINITIALISED) {
        run->current->frozen = true;
        status = escape_catch(&run->escape, run_other_warps, run);
    }
    return status == STATUS_RACE ? status : fail(STATUS_UNINITIALISED, "%s", first);
}

Status run_prepare(Run *run, Program *program, const EmulatedLaunch *launch) {
    *run = (Run){
        .program = program, .launch = launch, .resident_end = &run->resident, .arena.escape = &run->escape};
    emulated_culprit = 0;
    TRY(program_kernel(program, launch->symbol, &run->code));
    run->thread_count = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
    run->warp_count = (int)ceil_div(run->thread_count, LANES);
    run->block_count = launch->grid[0] * launch->grid[1] * launch->grid[2];
    return STATUS_OK;
}

Status emulate(Program *program, const EmulatedLaunch *launch) {
    Run run;
    TRY(run_prepare(&run, program, launch));
    if (run.block_count > UINT32_MAX) /* the checkers keep a block's place in 32 bits */
        return fail(STATUS_UNSUPPORTED, "%s: the emulator runs fewer than 2^32 blocks", launch->name);
    Status status = escape_catch(&run.escape, run_grid, &run);
    if (status == STATUS_UNINITIALISED) status = prefer_race(&run);
    arena_release(&run.arena);
    emulated_work.launches++;
    emulated_work.instructions += run.work.instructions;
    emulated_work.global_bytes += run.work.global_bytes;
    emulated_work.shared_bytes += run.work.shared_bytes;
    return status;
}
