/* Instructions at which the lanes of a mask meet. They may come by different instructions of the same kind.
 */
#include "emulator/checks/races.h"
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/report.h"

#include <string.h>

/* The lanes that have met, and what each has brought. */
typedef struct {
    Lanes lanes, undefined;
    uint64_t values[LANES], undefined_bits[LANES];
    int origins[LANES];
} Meeting;

/* The lane that this one reads, or -1 if that is outside its segment. */
static inline int shuffle_source(const Warp *warp, const Instruction *instruction, unsigned lane) {
    int own = (int)lane, delta = (int)(source(warp, instruction->in[1], lane) & 31);
    int control = (int)(source(warp, instruction->in[2], lane) & 0x1f1f), segment = control >> 8;
    int bound = (own & segment) | (control & 31 & ~segment);
    int from = has(instruction, FLAG_UP)     ? own - delta
               : has(instruction, FLAG_DOWN) ? own + delta
               : has(instruction, FLAG_BFLY) ? own ^ delta
                                             : (own & segment) | (delta & ~segment);
    return (has(instruction, FLAG_UP) ? from >= bound : from <= bound) ? from : -1;
}

/* The usual shuffle: of defined words, by a whole warp at one instruction. */
static bool shuffle_at_once(Warp *warp, const Instruction *instruction, Lanes lanes) {
    Operand mask = instruction->in[3];
    if (lanes != ALL_LANES || instruction->in[0].bits != 32 || instruction->out[0].bits != 32 ||
        mask.bits != 32 || undefined_lanes(warp, instruction->in[0]))
        return false;
    uint32_t values[LANES], *results = lanes_of(warp, instruction->out[0]);
    for (int lane = 0; lane < LANES; lane++)
        lanes &= ((const uint32_t *)lanes_of(warp, mask))[lane];
    if (lanes != ALL_LANES) return false;
    memcpy(values, lanes_of(warp, instruction->in[0]), sizeof values);
    for (int lane = 0; lane < LANES; lane++) {
        int from = shuffle_source(warp, instruction, lane);
        results[lane] = values[from < 0 ? lane : from];
        set_result(warp, instruction->out[1], lane, from >= 0);
    }
    undefined_clear(warp, instruction, lanes);
    races_meet(warp, lanes, false);
    return true;
}

static void shuffle(Warp *warp, const Instruction *instruction, const Meeting *meeting, unsigned lane) {
    int from = shuffle_source(warp, instruction, lane);
    bool inside = from >= 0;
    if (!inside) from = (int)lane;
    bool present = meeting->lanes >> from & 1;
    set_result(warp, instruction->out[0], lane, present ? meeting->values[from] : 0);
    set_result(warp, instruction->out[1], lane, inside);
    if (!present)
        undefined_set(warp, instruction->out[0], lane, UINT64_MAX,
                      undefined_shuffle_origin(warp->run, instruction));
    else if (meeting->undefined >> from & 1)
        undefined_set(warp, instruction->out[0], lane, meeting->undefined_bits[from], meeting->origins[from]);
}

static Lanes lanes_with(const Meeting *meeting, uint64_t value) {
    Lanes found = 0;
    FOR_LANES(lane, meeting->lanes)
        found |= (Lanes)(meeting->values[lane] == value) << lane;
    return found;
}

static uint64_t vote(const Instruction *instruction, const Meeting *meeting) {
    Lanes yes = lanes_with(meeting, 1);
    if (has(instruction, FLAG_BALLOT)) return yes;
    if (has(instruction, FLAG_ALL)) return yes == meeting->lanes;
    return has(instruction, FLAG_ANY) ? yes != 0 : yes == 0 || yes == meeting->lanes;
}

/* Values are extended to 64 bits, so unsigned ones compare as signed. */
static uint64_t reduce(const Instruction *instruction, const Meeting *meeting) {
    uint64_t total = meeting->values[first_lane(meeting->lanes)];
    FOR_LANES(lane, meeting->lanes & (meeting->lanes - 1)) {
        uint64_t value = meeting->values[lane];
        if (has(instruction, FLAG_ADD)) total += value;
        if (has(instruction, FLAG_AND)) total &= value;
        if (has(instruction, FLAG_OR)) total |= value;
        if (has(instruction, FLAG_XOR)) total ^= value;
        if (has(instruction, FLAG_MIN) && (int64_t)value < (int64_t)total) total = value;
        if (has(instruction, FLAG_MAX) && (int64_t)value > (int64_t)total) total = value;
    }
    return total;
}

/* `common` is the result of a vote or a reduction. */
static void give_result(Warp *warp, const Meeting *meeting, unsigned lane, uint64_t common) {
    const Instruction *instruction = warp->waits_at[lane];
    if (warp->has_undefined) undefined_clear(warp, instruction, 1U << lane);
    if (instruction->variant == WARP_SHUFFLE) {
        shuffle(warp, instruction, meeting, lane);
        return;
    }
    bool second = lane == first_lane(meeting->lanes);
    if (instruction->variant == WARP_MATCH) {
        common = lanes_with(meeting, meeting->values[lane]);
        second = common == meeting->lanes;
        if (has(instruction, FLAG_ALL) && !second) common = 0;
    }
    set_result(warp, instruction->out[0], lane, common);
    set_result(warp, instruction->out[1], lane, second);
    if (meeting->undefined)
        undefined_set(warp, instruction->out[0], lane,
                      has(instruction, FLAG_BALLOT) ? meeting->undefined : UINT64_MAX,
                      meeting->origins[first_lane(meeting->undefined)]);
}

static void meet(Warp *warp, Lanes lanes) {
    const Instruction *instruction = warp->waits_at[first_lane(lanes)];
    warp->gathering &= ~lanes;
    warp->waiting &= ~lanes;
    races_meet(warp, lanes, instruction->variant == WARP_SYNC);
    if (instruction->variant == WARP_SYNC) return;
    Meeting meeting;
    meeting.lanes = lanes, meeting.undefined = 0;
    FOR_LANES(lane, lanes) {
        Operand brought = warp->waits_at[lane]->in[0];
        meeting.values[lane] = source(warp, brought, lane);
        meeting.undefined_bits[lane] = undefined_bits(warp, brought, lane);
        meeting.origins[lane] = undefined_origin(warp, brought, lane);
        meeting.undefined |= (Lanes)(meeting.undefined_bits[lane] != 0) << lane;
    }
    uint64_t common = instruction->variant == WARP_VOTE     ? vote(instruction, &meeting)
                      : instruction->variant == WARP_REDUCE ? reduce(instruction, &meeting)
                                                            : first_lane(lanes);
    FOR_LANES(lane, lanes)
        give_result(warp, &meeting, lane, common);
}

/* Lets the lanes of this one's mask meet, if all are there. Returns those that it has looked at. */
static Lanes try_to_meet(Warp *warp, unsigned first) {
    const Instruction *instruction = warp->waits_at[first];
    Lanes wanted = warp->members[first] & warp->live, there = 0;
    if (instruction->run != run_collective) return 1U << first;
    FOR_LANES(lane, wanted & warp->gathering) {
        const Instruction *other = warp->waits_at[lane];
        bool alike = other == instruction || strcmp(other->opcode, instruction->opcode) == 0;
        there |= (Lanes)(alike && (warp->members[lane] & warp->live) == wanted) << lane;
    }
    if (there == wanted) meet(warp, there);
    return there | 1U << first;
}

static void try_all(Warp *warp, Lanes lanes) {
    while (lanes & warp->gathering)
        lanes &= ~try_to_meet(warp, first_lane(lanes & warp->gathering));
}

void run_collective(Warp *warp, const Instruction *instruction, Lanes lanes) {
    Operand mask = instruction->in[instruction->in_count - 1];
    undefined_refuse(warp, instruction, mask, lanes, "a mask of lanes");
    if (instruction->variant == WARP_SHUFFLE) {
        undefined_refuse(warp, instruction, instruction->in[1], lanes, "a shuffle's lane");
        if (shuffle_at_once(warp, instruction, lanes)) return;
    }
    FOR_LANES(lane, lanes) {
        warp->waits_at[lane] = instruction;
        warp->members[lane] = source(warp, mask, lane);
        if (!(warp->members[lane] >> lane & 1))
            report_lane(warp, lane, &instruction->place, STATUS_BARRIER,
                        "runs %s with the mask 0x%08x, which leaves it out", instruction->opcode,
                        warp->members[lane]);
    }
    warp->gathering |= lanes;
    warp->waiting |= lanes;
    try_all(warp, lanes);
}

void collectives_note_end(Warp *warp) {
    try_all(warp, warp->gathering);
    FOR_LANES(lane, warp->gathering)
        if (warp->waits_at[lane]->run != run_collective) warp_gather(warp, warp->waits_at[lane], 1U << lane);
}

bool warp_gather(Warp *warp, const Instruction *instruction, Lanes lanes) {
    if (lanes == ALL_LANES) return true;
    if (warp->live != ALL_LANES)
        report_lane(warp, first_lane(lanes), &instruction->place, STATUS_BARRIER,
                    "runs %s, which takes a whole warp, and lane %u is not running", instruction->opcode,
                    first_lane(~warp->live));
    FOR_LANES(lane, lanes)
        warp->waits_at[lane] = instruction;
    warp->gathering |= lanes;
    warp->waiting |= lanes;
    for (int lane = 0; lane < LANES; lane++)
        if (!(warp->gathering >> lane & 1) || warp->waits_at[lane] != instruction) return false;
    warp->gathering = warp->waiting = 0;
    return true;
}
