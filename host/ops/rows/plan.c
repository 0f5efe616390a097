#include "ops/rows/plan.h"

#include <stdlib.h>
#include "core/util.h"
#include "kernels/rows/args.h"

/* scripts/bench/rows.lua measures what these lead to. */
enum {
    USUAL_THREADS = 128,
    ACROSS_THREADS = 256,
    FEWEST_LANES = 4,      /* if a row has the packets: then a group reads 64 bytes at a time */
    MOST_PACKETS = 13,     /* with these a thread, an SM's threads fill the 228 KiB of an H100 */
    LONG_ROW_BYTES = 4096, /* from here on, starting at a whole line wastes little */
    SHARING_TEAMS = 4,     /* that share w and b, where a row has parts */
    ROWS_HELD = 4,         /* the GPU must hold this many rows' parts, so that other streams leave room for one */
};

enum { RESERVED_SHARED_BYTES = 1536, MOST_BLOCKS_PER_SM = 16 };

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

/* Decides where packets start, and returns how many the longest row has. */
static int64_t align_packets(RowsPlan *plan, const RowsProblem *problem) {
    const Tensor *anchor = problem->function == ROWS_LOGSUMEXP ? &problem->x : &problem->out;
    int64_t size = dtype_size(anchor->dtype), length = anchor->shape.sizes[ALONG], width = ROWS_PACKET_BYTES / size;
    plan->alignment = 1;
    if (anchor->strides[ALONG] == 1 && length >= width)
        plan->alignment = length * size >= LONG_ROW_BYTES ? ROWS_LINE_BYTES / size : width;
    plan->dense = plan->alignment > 1 && anchor == &problem->out;
    plan->shifted = plan->dense && longest_lead(anchor, width) > 0;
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

static int vector_count(const RowsProblem *problem) {
    return (problem->w.storage != NULL) + (problem->b.storage != NULL);
}

static void shape_block(RowsPlan *plan, const RowsProblem *problem, int64_t row_packets, const int *params) {
    const Tensor *x = &problem->x;
    int64_t rows = power_of_two_above(row_count(x));
    int64_t members = power_of_two_above(ceil_div(row_packets, given_or(params[ROWS_PACKETS], MOST_PACKETS)));
    int64_t teams = 1, most_lanes = ROWS_WARP_SIZE, threads = USUAL_THREADS;
    if (lies_across(x) || lies_across(&problem->out)) {
        teams = min_i64(power_of_two_above(x->shape.sizes[INNER]), ROWS_WARP_SIZE);
        most_lanes = ROWS_WARP_SIZE / teams;
        threads = ACROSS_THREADS;
    } else if (members <= ROWS_MAX_THREADS / (vector_count(problem) > 0 ? 4 : 1)) {
        members = max_i64(members, min_i64(power_of_two_above(row_packets) / 2, FEWEST_LANES));
        threads = max_i64(threads, members);
    } else if (vector_count(problem) > 0) {
        teams = min_i64(rows, SHARING_TEAMS);
        threads = ROWS_MAX_THREADS;
    }
    plan->lanes = given_or(params[ROWS_LANES], clamp_i64(members, 1, most_lanes));
    int64_t room = threads / plan->lanes / given_or(params[ROWS_TEAMS], teams);
    plan->groups = given_or(params[ROWS_GROUPS], max_i64(min_i64(members / plan->lanes, room), 1));
    teams = min_i64(threads / plan->lanes / plan->groups, rows);
    plan->teams = given_or(params[ROWS_TEAMS], max_i64(teams, ROWS_WARP_SIZE / plan->lanes));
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

RowsPlan rows_plan(const RowsProblem *problem, const int *params, const DeviceInfo *device) {
    RowsPlan plan = {.summary_bytes = summary_bytes(problem)};
    int64_t row_packets = align_packets(&plan, problem);
    shape_block(&plan, problem, row_packets, params);
    plan.bulk = (params[ROWS_BULK] || getenv("ROWS_V")) && plan.lanes == ROWS_WARP_SIZE && device->compute >= 90;
    plan.staged = (params[ROWS_STAGED] || getenv("ROWS_V")) && vector_count(problem) > 0;
    int64_t vectors = plan.staged ? vector_count(problem) : 0;

    int64_t members = plan.lanes * plan.groups;
    int64_t fitting = (device->shared_per_sm / 2 - 2L * RESERVED_SHARED_BYTES) / (members * (plan.teams + vectors) * ROWS_PACKET_BYTES);
    plan.parts = ceil_div(row_packets, members * given_or(params[ROWS_PACKETS], clamp_i64(fitting, 1, MOST_PACKETS)));
    plan.packets = ceil_div(row_packets, members * plan.parts);
    plan.tiles = ceil_div(row_count(&problem->x), plan.teams) * plan.parts;
    plan.notes = note_count(plan.parts, members);
    plan.vectors_at = plan.teams * members * plan.packets;
    if (plan.groups > 1) plan.vectors_at += ceil_div(plan.teams * plan.groups * plan.summary_bytes, ROWS_PACKET_BYTES);
    plan.shared_bytes = (plan.vectors_at + vectors * (members * plan.packets + 1)) * ROWS_PACKET_BYTES + vectors * ROWS_LINE_BYTES;

    int64_t resident = resident_blocks(&plan, device);
    bool needs_whole_row = !rows_is_scan(problem->function) && problem->function != ROWS_LOGSUMEXP;
    if (needs_whole_row && plan.parts > 1 && (params[ROWS_LAG] || plan.parts * ROWS_HELD > resident))
        plan.lag = min_i64(plan.parts + resident * given_or(params[ROWS_LAG], 25) / 100, plan.tiles);
    return plan;
}
