#include "ops/rows/plan.h"

#include "core/util.h"
#include "kernels/rows/args.h"

/* These were the fastest on an H200. To try others, give tuned's parameters to scripts/bench/rows.lua. */
enum {
    USUAL_THREADS = 128,
    SCAN_PART_THREADS = 256,
    FEWEST_LANES = 4,        /* if a row has the packets: then a group reads 64 bytes at a time */
    MOST_GROUPS_ACROSS = 16, /* where rows lie side by side */
    SHARING_TEAMS = 4,       /* of a block, which share w and b if those would not stay in L2 */
    MOST_PACKETS = 13,       /* with these a thread, an SM's threads fill Hopper's shared memory */
    LONG_ROW_BYTES = 4096,   /* from here on, starting at a whole line wastes little */
};

enum {
    LINE_BYTES = 128,
    RESERVED_SHARED_BYTES = 1536, /* at most, for each block: the system's, and rounding */
    MOST_BLOCKS_PER_SM = 16,
    ROWS_HELD = 4, /* the GPU must have room for this many rows, so that other streams leave room for one */
};

static int64_t row_count(const Tensor *t) {
    return t->shape.sizes[OUTER] * t->shape.sizes[INNER];
}

/* Whether neighbouring rows are closer in memory than neighbouring elements of a row. */
static bool lies_across(const Tensor *t) {
    return t->shape.sizes[INNER] > 1 && t->strides[INNER] > 0 && t->strides[INNER] < t->strides[ALONG];
}

/* The most elements by which a row starts after a multiple of `alignment`. */
static int64_t longest_lead(const Tensor *t, int64_t alignment) {
    uint64_t steps = alignment, first = (uintptr_t)tensor_data(t) / dtype_size(t->dtype);
    for (int d = OUTER; d <= INNER; d++)
        if (t->shape.sizes[d] > 1) steps |= t->strides[d];
    int64_t common = (int64_t)(steps & -steps);
    return alignment - common + (int64_t)(first % common);
}

/* Along each dimension, the rows' alignments repeat after `width` rows at most. */
static uint32_t shifts_of(const Tensor *t, int64_t width) {
    uint64_t first = (uintptr_t)tensor_data(t) / dtype_size(t->dtype);
    uint32_t shifts = 0;
    for (int64_t outer = 0; outer < min_i64(t->shape.sizes[OUTER], width); outer++)
        for (int64_t inner = 0; inner < min_i64(t->shape.sizes[INNER], width); inner++)
            shifts |= 1U << -(first + outer * t->strides[OUTER] + inner * t->strides[INNER]) % width;
    return shifts;
}

/* Decides where packets start, and returns how many the longest row has. */
static int64_t align_packets(RowsPlan *plan, const RowsProblem *problem) {
    const Tensor *anchor = problem->function == ROWS_LOGSUMEXP ? &problem->x : &problem->out;
    int64_t size = dtype_size(anchor->dtype), length = anchor->shape.sizes[ALONG],
            width = ROWS_PACKET_BYTES / size;
    plan->alignment = 1;
    if (anchor->strides[ALONG] == 1 && length >= width)
        plan->alignment = length * size >= LONG_ROW_BYTES ? LINE_BYTES / size : width;
    plan->dense = plan->alignment > 1 && anchor == &problem->out;
    plan->shifts = plan->dense ? shifts_of(anchor, width) : 1;
    return ceil_div(length + longest_lead(anchor, plan->alignment), width);
}

static int64_t summary_bytes(const RowsProblem *problem) {
    int64_t real = max_i64(dtype_size(problem->x.dtype), 4);
    if (problem->function == ROWS_LAYER_NORM) return 3 * real;
    return rows_is_scan(problem->function) || problem->function == ROWS_RMS_NORM ? real : 2 * real;
}

static int64_t given_or(int given, int64_t chosen) {
    return given ? given : chosen;
}

/* The largest tile that leaves an SM room for a second block, which computes while the first waits. */
static int64_t most_tile_packets(const DeviceInfo *device) {
    return (device->shared_per_sm / 2 - 2L * RESERVED_SHARED_BYTES) / ROWS_PACKET_BYTES;
}

/* Of w and b together. */
static int64_t vector_bytes(const RowsProblem *problem, int64_t row_packets) {
    return ((problem->w.storage != NULL) + (problem->b.storage != NULL)) * row_packets * ROWS_PACKET_BYTES;
}

/* A row stays in one block if it fits, and leaves room in L1 for w and b, which shares the same memory. */
static bool fits_block(const RowsProblem *problem, int64_t row_packets, const DeviceInfo *device) {
    return row_packets <= min_i64(most_tile_packets(device), (int64_t)ROWS_MAX_THREADS * MOST_PACKETS) &&
           row_packets * ROWS_PACKET_BYTES + vector_bytes(problem, row_packets) <= device->shared_per_sm;
}

static void shape_block(RowsPlan *plan, const RowsProblem *problem, int64_t row_packets, const int *params,
                        const DeviceInfo *device) {
    const Tensor *x = &problem->x;
    int64_t members = power_of_two_above(ceil_div(row_packets, given_or(params[ROWS_PACKETS], MOST_PACKETS)));
    int64_t teams = 1, lanes = WARP_SIZE, threads = USUAL_THREADS; /* at least, at most and at most */
    if (lies_across(x) || lies_across(&problem->out)) {
        teams = min_i64(power_of_two_above(x->shape.sizes[INNER]), WARP_SIZE);
        lanes /= teams;
        threads = max_i64(threads, teams * min_i64(members, MOST_GROUPS_ACROSS));
    } else if (fits_block(problem, row_packets, device)) {
        members = max_i64(members, min_i64(power_of_two_above(row_packets) / 2, FEWEST_LANES));
        threads = clamp_i64(members, threads, ROWS_MAX_THREADS);
    } else if (rows_is_scan(problem->function)) {
        threads = SCAN_PART_THREADS;
    } else if (vector_bytes(problem, row_packets) > device->l2_bytes / 4) {
        teams = min_i64(power_of_two_above(row_count(x)), SHARING_TEAMS);
        threads *= teams;
    }
    plan->lanes = given_or(params[ROWS_LANES], min_i64(members, lanes));
    int64_t room = threads / plan->lanes / given_or(params[ROWS_TEAMS], teams);
    plan->groups = given_or(params[ROWS_GROUPS], max_i64(min_i64(members / plan->lanes, room), 1));
    teams = min_i64(threads / plan->lanes / plan->groups, power_of_two_above(row_count(x)));
    plan->teams = given_or(params[ROWS_TEAMS], max_i64(teams, WARP_SIZE / plan->lanes));
}

static int64_t note_count(int64_t parts, int64_t members) {
    return parts <= members || members == 1 ? parts : parts + note_count(ceil_div(parts, members), members);
}

/* The blocks that the GPU is sure to hold at once. */
static int64_t resident_blocks(const RowsPlan *plan, const DeviceInfo *device) {
    int64_t by_threads = ROWS_THREADS_PER_SM / (plan->lanes * plan->teams * plan->groups);
    int64_t by_shared = device->shared_per_sm / (plan->shared_bytes + RESERVED_SHARED_BYTES);
    return device->sm_count * min_i64(min_i64(by_threads, by_shared), MOST_BLOCKS_PER_SM);
}

/* A lag of `parts` is the least that works. A quarter of a wave more gives the notes time to arrive. */
static int64_t lag_of(const RowsPlan *plan, RowsFunction function, const DeviceInfo *device) {
    int64_t resident = resident_blocks(plan, device);
    bool waits_for_later_parts = plan->parts > 1 && !rows_is_scan(function) && function != ROWS_LOGSUMEXP;
    if (!waits_for_later_parts || plan->parts * ROWS_HELD <= resident) return 0;
    return min_i64(plan->parts + resident / 4, plan->tiles);
}

RowsPlan rows_plan(const RowsProblem *problem, const int *params, const DeviceInfo *device) {
    RowsPlan plan = {.summary_bytes = summary_bytes(problem)};
    int64_t row_packets = align_packets(&plan, problem);
    shape_block(&plan, problem, row_packets, params, device);

    int64_t members = plan.lanes * plan.groups, threads = members * plan.teams;
    int64_t most_packets = clamp_i64(most_tile_packets(device) / threads, 1, MOST_PACKETS);
    plan.parts = ceil_div(row_packets, members * given_or(params[ROWS_PACKETS], most_packets));
    plan.packets = ceil_div(row_packets, members * plan.parts);
    plan.tiles = ceil_div(row_count(&problem->x), plan.teams) * plan.parts;
    plan.notes = note_count(plan.parts, members);
    plan.shared_bytes = threads * plan.packets * ROWS_PACKET_BYTES;
    if (plan.groups > 1) plan.shared_bytes += plan.teams * plan.groups * plan.summary_bytes;
    plan.lag = lag_of(&plan, problem->function, device);
    return plan;
}
