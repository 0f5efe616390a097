/* The rules here are fitted to sweeps of tuned's parameters on an H100. */
#include "ops/gemv/plan.h"

#include "core/util.h"

enum {
    FULL_PACKET = 16, /* bytes */
    CACHE_LINE = 128,
    USUAL_THREADS = 256,
    /* Up to this much, a block reads its strip sooner than a second kernel could add up the parts. */
    UNSPLIT_BYTES = 256 << 10,
    CACHED_X_BYTES = 128 << 10, /* the most that stays in L1 from one block to the next */
};

static int64_t given_or(int given, int64_t chosen) {
    return given ? given : chosen;
}

/* The smallest power of two that takes `count` things in one step of `each`, within limits. */
static int64_t enough_for(int64_t count, int64_t each, int64_t least, int64_t most) {
    return clamp_i64(power_of_two_above(ceil_div(count, each)), least, most);
}

/* Lines run along the smaller stride. A dimension that has one element, or repeats one, makes a poor line. */
static bool is_by_rows(const GemvProblem *problem) {
    const int64_t *strides = problem->a.strides;
    if (problem->m == 1 || problem->n == 1) return problem->m == 1;
    if (strides[GEMV_ROW] == 0 || strides[GEMV_COLUMN] == 0) return strides[GEMV_ROW] == 0;
    return strides[GEMV_COLUMN] <= strides[GEMV_ROW];
}

/* With more blocks than the GPU holds at once, long ones are cut up so that the last few do not run alone.
 * With fewer, and if a split is `wanted`, there come to be just that many. */
static int64_t splits_for(const GemvPlan *plan, int64_t steps, bool wanted, const DeviceInfo *device) {
    int64_t resident = (int64_t)device->sm_count * GEMV_MAX_THREADS / plan->threads;
    if (plan->blocks > resident) return max_i64(min_i64(8 * resident / plan->blocks, steps / 16), 1);
    return wanted ? max_i64(min_i64(resident / plan->blocks, steps / 2), 1) : 1;
}

/* Memory is fastest when the blocks at work read one stretch of it. So blocks are many and short, and a
 * thread's patch lies along one row if the row is long enough. */
static void plan_rows(GemvPlan *plan, const int *given, const DeviceInfo *device) {
    int64_t loads = min_i64(64 / plan->packet_bytes, 16);
    /* Two rows share each load of x where those are dear: when they are very narrow, or miss L1. */
    bool paired = plan->packet_bytes < 4 || plan->length * plan->packet_bytes > CACHED_X_BYTES;
    int64_t along = min_i64(loads, paired ? 8 : 16);
    int64_t fewest_lanes =
        enough_for(plan->length, 1, 1, min_i64(CACHE_LINE / plan->packet_bytes, WARP_SIZE));
    plan->threads = given_or(given[GEMV_THREADS], max_i64(USUAL_THREADS, given[GEMV_LANES]));
    plan->lanes = given_or(given[GEMV_LANES], enough_for(plan->length, along, fewest_lanes, plan->threads));
    plan->packets = given_or(given[GEMV_PACKETS], enough_for(plan->length, plan->lanes, 1, along));
    int64_t lines = max_i64(loads / plan->packets, paired ? 2 : 1);
    int64_t groups = plan->threads / plan->lanes;
    plan->lines = given_or(given[GEMV_LINES], plan->line_count > 1 ? lines : 1);
    plan->blocks = ceil_div(plan->line_count, groups * plan->lines);
    int64_t steps = ceil_div(plan->length, plan->lanes * plan->packets);
    plan->splits = given_or(given[GEMV_SPLITS], splits_for(plan, steps, steps > 4, device));
}

static bool fills(int64_t blocks, const DeviceInfo *device) {
    return 10 * blocks >= 9 * (int64_t)device->sm_count;
}

/* The widest strips of the matrix that give nearly every multiprocessor one, or else the narrowest. But if
 * those are too long for so few blocks, the sums get split, and strips may as well be wider. Unaligned strips
 * share sectors with their neighbours, so only short ones are made narrow. */
static int64_t column_lanes(const GemvPlan *plan, const DeviceInfo *device) {
    bool full = plan->packet_bytes == FULL_PACKET, is_long = plan->line_count > UNSPLIT_BYTES / CACHE_LINE;
    if (!full && is_long) return WARP_SIZE;
    int64_t narrowest = CACHE_LINE / FULL_PACKET;
    for (int64_t lanes = (full ? 8 : 4) * narrowest; lanes >= narrowest; lanes /= 2)
        if (fills(plan->length / (lanes * plan->packets), device)) return lanes;
    return is_long ? 2 * narrowest : narrowest;
}

/* A block takes a strip of the outputs through all the columns. It gets as many threads as keep the right
 * number of bytes on their way to each multiprocessor. */
static void plan_columns(GemvPlan *plan, const int *given, const DeviceInfo *device) {
    bool full = plan->packet_bytes == FULL_PACKET, few_lines = plan->line_count <= 4;
    plan->lines = given_or(given[GEMV_LINES], few_lines ? 4 : 8);
    plan->packets = given_or(given[GEMV_PACKETS], (plan->packet_bytes >= 8 ? 1 : 2) << few_lines);
    int64_t most_groups = enough_for(plan->line_count, plan->lines, 1, GEMV_MAX_THREADS);
    /* With few columns, a block of the usual size has to be wider. */
    int64_t lanes = max_i64(column_lanes(plan, device), USUAL_THREADS / most_groups);
    lanes = enough_for(plan->length, plan->packets, 1, lanes);
    plan->lanes = given_or(given[GEMV_LANES], min_i64(lanes, given_or(given[GEMV_THREADS], lanes)));
    plan->blocks = ceil_div(plan->length, plan->lanes * plan->packets);

    int64_t strip_bytes = plan->lanes * plan->packets * plan->packet_bytes;
    bool split = !fills(plan->blocks, device) && plan->line_count > UNSPLIT_BYTES / strip_bytes;
    int64_t in_flight = (int64_t)device->sm_count * (full ? 48 << 10 : 24 << 10);
    int64_t patch_bytes = plan->lines * plan->packets * plan->packet_bytes;
    int64_t threads =
        split ? GEMV_MAX_THREADS / 2
              : enough_for(in_flight / patch_bytes, plan->blocks, USUAL_THREADS, GEMV_MAX_THREADS);
    threads = clamp_i64(threads, plan->lanes, plan->lanes * most_groups);
    plan->threads = given_or(given[GEMV_THREADS], max_i64(threads, WARP_SIZE));
    int64_t steps = ceil_div(plan->line_count, plan->threads / plan->lanes * plan->lines);
    plan->splits = given_or(given[GEMV_SPLITS], splits_for(plan, steps, split, device));
}

GemvPlan gemv_plan(const GemvProblem *problem, const int *params, const DeviceInfo *device) {
    GemvPlan plan = {.by_rows = is_by_rows(problem)};
    int along = plan.by_rows ? GEMV_COLUMN : GEMV_ROW;
    plan.width = tensor_packet_width(&problem->a, along, FULL_PACKET / dtype_size(problem->a.dtype));
    plan.packet_bytes = plan.width * dtype_size(problem->a.dtype);
    plan.line_count = problem->a.shape.sizes[!along];
    plan.length = problem->a.shape.sizes[along] / plan.width;
    (plan.by_rows ? plan_rows : plan_columns)(&plan, params, device);
    return plan;
}
