/* Barriers in shared memory, which cuda::barrier and cuda::pipeline use. To the checker of races an arrival
 * is a fence and an atomic write, and a test is an atomic read. */
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/report.h"
#include "emulator/machine/transfers.h"

#include <string.h>

/* Its 8 bytes, which are also the token that an arrival gives. */
typedef struct {
    uint64_t pending : 20, expected : 20, phase : 1;
    uint64_t awaited : 23; /* bytes of bulk copies; it wraps if they come before they are expected */
} State;

static State state_of(uint64_t bits) {
    State state;
    memcpy(&state, &bits, sizeof state);
    return state;
}

static State settled(State state) {
    return state.pending || state.awaited ? state : (State){state.expected, state.expected, !state.phase, 0};
}

static State after_arrival(Warp *warp, const Instruction *instruction, unsigned lane, State state) {
    bool counted = instruction->in_count > 1 && !has(instruction, FLAG_EXPECT_TX);
    uint32_t count = counted ? source(warp, instruction->in[1], lane) : 1;
    if (count > state.pending)
        report_lane(warp, lane, &instruction->place, STATUS_BARRIER,
                    "arrives at an mbarrier that does not expect it");
    if (instruction->variant == MBARRIER_DROP) state.expected -= count;
    state.pending -= count;
    return settled(state);
}

static void require_initialised(Warp *warp, const Access *access, unsigned lane) {
    if (access->region->undefined && access->region->undefined[access->offsets[lane]].bits)
        report_lane(warp, lane, &access->instruction->place, STATUS_UNINITIALISED,
                    "uses an mbarrier in %s that nothing has initialised", region_text(access->region).text);
}

/* Returns whether it has changed the barrier. */
static bool operate(Warp *warp, const Access *access, unsigned lane) {
    const Instruction *instruction = access->instruction;
    char *memory = access->region->data + access->offsets[lane];
    uint64_t bits = 0, operand = source(warp, instruction->in[1], lane);
    memcpy(&bits, memory, sizeof bits);
    State state = state_of(bits);
    if (instruction->variant != MBARRIER_INIT) require_initialised(warp, access, lane);
    if (has(instruction, FLAG_EXPECT_TX)) state.awaited += operand;
    if (instruction->variant == MBARRIER_INIT) {
        undefined_store(warp, access, lane, NULL);
        state = (State){operand, operand, 0, 0};
    } else if (instruction->variant == MBARRIER_EXPECT) {
        state = settled(state);
    } else if (instruction->variant == MBARRIER_TEST) {
        unsigned phase = has(instruction, FLAG_PARITY) ? operand & 1 : state_of(operand).phase;
        set_result(warp, instruction->out[0], lane, state.phase != phase);
        warp->polled |= state.phase == phase;
        return false;
    } else if (instruction->variant != MBARRIER_COPIES || has(instruction, FLAG_NOINC)) {
        state = after_arrival(warp, instruction, lane, state);
        set_result(warp, instruction->out[0], lane, bits);
    }
    memcpy(memory, &state, sizeof state);
    return true;
}

void run_mbarrier(Warp *warp, const Instruction *instruction, Lanes lanes) {
    bool tests = instruction->variant == MBARRIER_TEST, initialises = instruction->variant == MBARRIER_INIT;
    if (instruction->variant == MBARRIER_COPIES) copies_complete(warp, lanes);
    if (!tests && !initialises) races_fence(warp, lanes, false);
    Access access;
    access_start(&access, warp, instruction, lanes, instruction->in[0], instruction->offset,
                 instruction->space, sizeof(State), !tests);
    while (access_next(&access, warp)) {
        Lanes changed = 0;
        FOR_LANES(lane, access.lanes)
            changed |= (Lanes)operate(warp, &access, lane) << lane;
        if (initialises)
            races_write(warp, &access, MANNER_PLAIN, changed);
        else
            races_update(warp, &access, MANNER_ATOMIC, changed);
        warp->run->changes += changed != 0;
    }
    undefined_clear(warp, instruction, lanes);
}

void mbarrier_deliver(Warp *warp, const Instruction *instruction, unsigned lane, Operand base, int64_t offset,
                      uint32_t bytes) {
    Access access;
    races_fence(warp, 1U << lane, false);
    access_start(&access, warp, instruction, 1U << lane, base, offset, SPACE_SHARED, sizeof(State), true);
    access_next(&access, warp);
    require_initialised(warp, &access, lane);
    char *memory = access.region->data + access.offsets[lane];
    State state;
    memcpy(&state, memory, sizeof state);
    state.awaited -= bytes;
    state = settled(state);
    memcpy(memory, &state, sizeof state);
    races_update(warp, &access, MANNER_ATOMIC, 1U << lane);
    warp->run->changes++;
}

uint64_t mbarrier_pending_count(const Instruction *instruction, const uint64_t *x) {
    return state_of(x[0]).pending;
}
