#include "ops/rows/plan.h"

#include "core/util.h"
#include "kernels/rows/args.h"

enum {
    WARP_SIZE = 32,
    BLOCK_THREADS = 256,
    LINE_BYTES = 128,
    LONG_ROW_BYTES = 4096, /* from here on, starting at a whole line wastes little */
    USUAL_PACKETS = 8,
    MOST_PACKETS = 11,
    RESERVED_SHARED_BYTES = 1024, /* the system's, in each block */
    SHARED_GRAIN_BYTES = 256,
    MOST_BLOCKS_PER_SM = 16,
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

static int64_t summary_bytes(const RowsProblem *problem) {
    int64_t real = max_i64(dtype_size(problem->x.dtype), 4);
    if (problem->function == ROWS_LAYER_NORM) return 3 * real;
    return rows_is_scan(problem->function) || problem->function == ROWS_RMS_NORM ? real : 2 * real;
}

static int64_t given_or(int given, int64_t chosen) {
    return given ? given : chosen;
}

static void shape_block(RowsPlan *plan, const RowsProblem *problem, int64_t row_packets, const int *params) {
    const Tensor *x = &problem->x;
    int64_t members = power_of_two_above(ceil_div(row_packets, given_or(params[ROWS_PACKETS], USUAL_PACKETS)));
    int64_t fewest_teams = 1, most_lanes = WARP_SIZE;
    if (lies_across(x) || lies_across(&problem->out)) {
        fewest_teams = min_i64(power_of_two_above(x->shape.sizes[INNER]), WARP_SIZE);
        most_lanes = WARP_SIZE / fewest_teams;
    } else {
        members = max_i64(members, min_i64(power_of_two_above(row_packets) / 2, 8));
        if (problem->w.storage || problem->b.storage) fewest_teams = min_i64(power_of_two_above(row_count(x)), 2);
    }
    plan->lanes = given_or(params[ROWS_LANES], clamp_i64(members, 1, most_lanes));
    int64_t room = BLOCK_THREADS / plan->lanes / given_or(params[ROWS_TEAMS], fewest_teams);
    plan->groups = given_or(params[ROWS_GROUPS], max_i64(min_i64(members / plan->lanes, room), 1));
    int64_t teams = min_i64(BLOCK_THREADS / plan->lanes / plan->groups, power_of_two_above(row_count(x)));
    plan->teams = given_or(params[ROWS_TEAMS], max_i64(teams, WARP_SIZE / plan->lanes));
}

static int64_t note_count(int64_t parts, int64_t members) {
    return parts <= members || members == 1 ? parts : parts + note_count(ceil_div(parts, members), members);
}

static int64_t resident_blocks(const RowsPlan *plan, const DeviceInfo *device) {
    int64_t by_threads = ROWS_THREADS_PER_SM / (plan->lanes * plan->teams * plan->groups);
    int64_t by_shared = device->shared_per_sm / round_up(plan->shared_bytes + RESERVED_SHARED_BYTES, SHARED_GRAIN_BYTES);
    return device->sm_count * min_i64(min_i64(by_threads, by_shared), MOST_BLOCKS_PER_SM);
}

RowsPlan rows_plan(const RowsProblem *problem, const int *params, const DeviceInfo *device) {
    const Tensor *anchor = problem->function == ROWS_LOGSUMEXP ? &problem->x : &problem->out;
    int64_t size = dtype_size(anchor->dtype), length = anchor->shape.sizes[ALONG], width = ROWS_PACKET_BYTES / size;
    RowsPlan plan = {.alignment = 1, .summary_bytes = summary_bytes(problem)};
    if (anchor->strides[ALONG] == 1 && length >= width)
        plan.alignment = length * size >= LONG_ROW_BYTES ? given_or(params[ROWS_LINE], LINE_BYTES) / size : width;
    plan.dense = plan.alignment > 1 && anchor == &problem->out;
    plan.shifted = plan.dense && longest_lead(anchor, width) > 0;
    int64_t row_packets = ceil_div(length + longest_lead(anchor, plan.alignment), width);
    shape_block(&plan, problem, row_packets, params);

    int64_t members = plan.lanes * plan.groups;
    plan.parts = ceil_div(row_packets, members * given_or(params[ROWS_PACKETS], MOST_PACKETS));
    plan.packets = ceil_div(row_packets, members * plan.parts);
    plan.tiles = ceil_div(row_count(anchor), plan.teams) * plan.parts;
    plan.notes = note_count(plan.parts, members);
    plan.shared_bytes = plan.teams * members * plan.packets * ROWS_PACKET_BYTES;
    if (plan.groups > 1) plan.shared_bytes += plan.teams * plan.groups * plan.summary_bytes;
    plan.resident = resident_blocks(&plan, device);
    return plan;
}
