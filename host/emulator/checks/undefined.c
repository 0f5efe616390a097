#include "emulator/checks/undefined.h"

#include "emulator/arithmetic/formulas.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/report.h"

#include <string.h>

/* Those past the last that can be told apart share its number. */
enum { UNKNOWN_ORIGIN = NEVER_WRITTEN - 1 };

typedef struct Origins {
    int count;
    struct {
        const Instruction *instruction;
        const Region *region;
        bool padding; /* the bytes may be a struct's, and have only been moved so far */
    } list[NEVER_WRITTEN];
} Origins;

static int find_origin(Run *run, const Instruction *instruction, const Region *region, bool padding) {
    if (!run->origins) run->origins = arena_take(&run->arena, sizeof(Origins));
    Origins *origins = run->origins;
    for (int i = origins->count; i > 0; i--)
        if (origins->list[i].instruction == instruction && origins->list[i].padding == padding) return i;
    if (origins->count + 1 == UNKNOWN_ORIGIN) return UNKNOWN_ORIGIN;
    origins->list[++origins->count].instruction = instruction;
    origins->list[origins->count].region = region;
    origins->list[origins->count].padding = padding;
    return origins->count;
}

int undefined_shuffle_origin(Run *run, const Instruction *instruction) {
    return find_origin(run, instruction, NULL, false);
}

static bool is_padding(const Run *run, int origin) {
    return run->origins && run->origins->list[origin].padding;
}

/* Nothing computes with padding. */
static int as_data(Run *run, int origin) {
    if (!is_padding(run, origin)) return origin;
    return find_origin(run, run->origins->list[origin].instruction, run->origins->list[origin].region, false);
}

static _Noreturn void report(Warp *warp, const Instruction *instruction, unsigned lane, int origin,
                             const char *use) {
    Run *run = warp->run;
    const Instruction *read = run->origins ? run->origins->list[origin].instruction : NULL;
    Words place = place_text(&instruction->place), thread = lane_text(warp, lane);
    if (!read)
        report_fault(run, STATUS_UNINITIALISED,
                     "a value from unwritten shared memory reaches %s at %s, in %s", use, place.text,
                     thread.text);
    const Region *region = run->origins->list[origin].region;
    if (!region)
        report_fault(
            run, STATUS_UNINITIALISED,
            "the shuffle at %s reads a lane that takes no part, and the value reaches %s at %s, in %s",
            place_text(&read->place).text, use, place.text, thread.text);
    report_fault(run, STATUS_UNINITIALISED,
                 "%s reads a part of %s that nothing has written, and the value reaches %s at %s, in %s",
                 place_text(&read->place).text, region_text(region).text, use, place.text, thread.text);
}

void undefined_refuse(Warp *warp, const Instruction *instruction, Operand operand, Lanes lanes,
                      const char *use) {
    Lanes bad = undefined_lanes(warp, operand) & lanes;
    if (bad)
        report(warp, instruction, first_lane(bad), undefined_origin(warp, operand, first_lane(bad)), use);
}

uint64_t undefined_bits(const Warp *warp, Operand operand, unsigned lane) {
    if (!(undefined_lanes(warp, operand) >> lane & 1)) return 0;
    return extend(low_bits(warp->marks[operand.slot].bits[lane], operand.bits), operand.type);
}

void undefined_set(Warp *warp, Operand operand, unsigned lane, uint64_t bits, int origin) {
    bits = low_bits(bits, operand.bits);
    if (!bits || warp->run->sampler) {
        undefined_clear_operand(warp, operand, 1U << lane);
        return;
    }
    if (!warp->marks)
        warp->marks = arena_take(&warp->run->arena, warp->run->code->slot_count * sizeof(RegisterMarks));
    warp->has_undefined = true;
    RegisterMarks *marks = &warp->marks[operand.slot];
    marks->lanes |= 1U << lane;
    marks->origins[lane] = origin;
    marks->bits[lane] = bits;
}

void undefined_clear(Warp *warp, const Instruction *instruction, Lanes lanes) {
    for (int i = 0; i < instruction->out_count; i++)
        undefined_clear_operand(warp, instruction->out[i], lanes);
}

/* The halves of a pair stay apart. */
static uint64_t mixed(const Instruction *instruction, const uint64_t *undefined) {
    uint64_t result = 0;
    int half = bits_of(instruction->type);
    for (int i = 0; i < instruction->in_count; i++) {
        Type part = type_infos[instruction->in[i].type].half;
        if (!instruction->paired || instruction->out[0].bits == 1 || bits_of(part) != half)
            result |= undefined[i] ? UINT64_MAX : 0;
        else
            result |= (low_bits(undefined[i], half) ? low_bits(UINT64_MAX, half) : 0) |
                      (undefined[i] >> half ? UINT64_MAX << half : 0);
    }
    return result;
}

/* The bits of a sum or a difference are unknown where an operand's are, and where its extremes differ. */
static uint64_t added(const uint64_t *x, const uint64_t *undefined, bool subtracts) {
    uint64_t a_least = x[0] & ~undefined[0], a_most = x[0] | undefined[0];
    uint64_t b_least = x[1] & ~undefined[1], b_most = x[1] | undefined[1];
    uint64_t carries =
        subtracts ? (a_least - b_most) ^ (a_most - b_least) : (a_least + b_least) ^ (a_most + b_most);
    return undefined[0] | undefined[1] | carries;
}

static bool is_plain_add(const Instruction *instruction) {
    return (instruction->formula == integer_add || instruction->formula == integer_sub) &&
           instruction->run != run_with_carry && !instruction->paired && !has(instruction, FLAG_SAT);
}

static uint64_t result_bits(const Warp *warp, const Instruction *instruction, unsigned lane,
                            const uint64_t *undefined) {
    uint64_t x[5] = {0};
    for (int i = 0; i < instruction->in_count; i++)
        x[i] = source(warp, instruction->in[i], lane);
    if (instruction->flow == FLOW_AND)
        return (undefined[0] | undefined[1]) & (undefined[0] | x[0]) & (undefined[1] | x[1]);
    if (instruction->flow == FLOW_OR)
        return (undefined[0] | undefined[1]) & (undefined[0] | ~x[0]) & (undefined[1] | ~x[1]);
    if (instruction->formula == bits_xor || instruction->formula == bits_not)
        return undefined[0] | undefined[1];
    if (is_plain_add(instruction)) return added(x, undefined, instruction->formula == integer_sub);
    if (instruction->flow != FLOW_BITS) return mixed(instruction, undefined);
    for (int i = 0; i < instruction->in_count; i++) {
        if (instruction->carried >> i & 1)
            x[i] = undefined[i];
        else if (undefined[i])
            return UINT64_MAX;
    }
    return instruction->formula(instruction, x);
}

static void follow_lane(Warp *warp, const Instruction *instruction, unsigned lane) {
    uint64_t undefined[5] = {0};
    int origin = 0;
    for (int i = 0; i < instruction->in_count; i++) {
        undefined[i] = undefined_bits(warp, instruction->in[i], lane);
        if (undefined[i] && !origin) origin = undefined_origin(warp, instruction->in[i], lane);
    }
    if (instruction->flow == FLOW_MIX) origin = as_data(warp->run, origin);
    uint64_t bits = result_bits(warp, instruction, lane, undefined);
    for (int i = 0; i < instruction->out_count; i++)
        undefined_set(warp, instruction->out[i], lane, bits, origin);
}

void undefined_follow(Warp *warp, const Instruction *instruction, Lanes group, Lanes lanes) {
    Lanes affected = 0,
          unsure = instruction->guard.bits ? undefined_lanes(warp, instruction->guard) & group : 0;
    if (instruction->flow >= FLOW_OWN) {
        if (unsure) undefined_refuse(warp, instruction, instruction->guard, group, "a branch");
        return;
    }
    for (int i = 0; i < instruction->in_count; i++)
        affected |= undefined_lanes(warp, instruction->in[i]) & lanes;
    FOR_LANES(lane, affected & ~unsure)
        follow_lane(warp, instruction, lane);
    FOR_LANES(lane, unsure)
        for (int i = 0; i < instruction->out_count; i++)
            undefined_set(warp, instruction->out[i], lane, UINT64_MAX,
                          undefined_origin(warp, instruction->guard, lane));
    undefined_clear(warp, instruction, lanes & ~affected & ~unsure);
}

void undefined_start_block(Run *run, Block *block) {
    for (Region *array = block->arrays; array < block->arrays + run->code->array_count; array++) {
        bool followed = array->name && !run->sampler;
        array->undefined_count = followed ? array->bytes : 0;
        memset(array->undefined, followed ? NEVER_WRITTEN : 0,
               array->bytes * sizeof(Mark)); /* and all bits */
        memset(array->data, 0, array->bytes);
    }
    for (Warp *warp = block->warps; warp < block->warps + run->warp_count; warp++) {
        for (uint32_t slot = 0; warp->has_undefined && slot < run->code->slot_count; slot++)
            warp->marks[slot].lanes = 0;
        if (warp->local.undefined_count) memset(warp->local.undefined, 0, warp->local.bytes * sizeof(Mark));
        warp->local.undefined_count = 0;
        warp->has_undefined = false;
    }
}

bool undefined_among(const Access *access) {
    uint64_t any = 0;
    for (uint32_t at = 0; at < access->bytes; at += 4) {
        FOR_LANES(lane, access->lanes) {
            uint64_t marks = 0;
            memcpy(&marks, access->region->undefined + access->offsets[lane] + at, 4 * sizeof(Mark));
            any |= marks;
        }
    }
    return any;
}

/* A struct is copied in pieces as wide as its alignment, so its padding follows written bytes in one load. */
bool undefined_load(Warp *warp, const Access *access, unsigned lane, Mark *marks) {
    const Mark *found = access->region->undefined + access->offsets[lane];
    int any = 0, origin = 0;
    for (uint32_t i = 0; i < access->bytes; i++) {
        marks[i] = found[i];
        any |= found[i].bits;
        if (found[i].origin != NEVER_WRITTEN) continue;
        if (!origin) origin = find_origin(warp->run, access->instruction, access->region, i > 0);
        marks[i].origin = origin;
    }
    return any;
}

static void set_mark(Region *region, size_t offset, Mark mark) {
    region->undefined_count += (mark.bits != 0) - (region->undefined[offset].bits != 0);
    region->undefined[offset] = mark;
}

bool undefined_store(Warp *warp, const Access *access, unsigned lane, const Mark *marks) {
    Region *region = access->region;
    bool fresh = false;
    for (uint32_t i = 0; i < access->bytes; i++) {
        Mark mark = marks ? marks[i] : (Mark){0};
        if (region->undefined) {
            fresh |= region->undefined[access->offsets[lane] + i].origin == NEVER_WRITTEN;
            set_mark(region, access->offsets[lane] + i, mark);
        } else if (mark.bits && !region->workspace && !is_padding(warp->run, mark.origin)) {
            report(warp, access->instruction, lane, mark.origin,
                   position_text(region, (int64_t)access->offsets[lane]).text);
        }
    }
    return fresh;
}

void undefined_copy(Region *region, size_t to, size_t from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        set_mark(region, to + i, region->undefined[from + i]);
}

void undefined_to_marks(const Warp *warp, Operand operand, unsigned lane, Mark *marks, int count) {
    uint64_t bits = undefined_bits(warp, operand, lane);
    for (int i = 0; i < count; i++, bits >>= 8)
        marks[i] = (Mark){bits & 0xff, bits & 0xff ? undefined_origin(warp, operand, lane) : 0};
}

void undefined_from_marks(Warp *warp, Operand operand, unsigned lane, const Mark *marks, int count) {
    uint64_t bits = 0;
    int origin = 0;
    for (int i = 0; i < count; i++)
        if (marks[i].bits) bits |= (uint64_t)marks[i].bits << 8 * i, origin = marks[i].origin;
    undefined_set(warp, operand, lane, extend(bits, operand.type), origin);
}
