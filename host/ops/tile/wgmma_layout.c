/* Lays a plan out: its grid, and the ring of stages in each block's shared memory. */
#include "core/util.h"
#include "ops/tile/wgmma_plan.h"

enum {
    WARPGROUP_THREADS = 128,
    SWIZZLED_LINES = 8,        /* after which the swizzle repeats */
    LONE_PRODUCER_LINES = 192, /* a stage of more takes so long that one producer keeps up */
    MIN_KEPT_STAGES = 3,
    LEAD_STEPS = 3, /* for a wide tile, whose results take long to leave */
};

/* Of an operand in a stage. An MN-major one comes in squares, and each block that shares one fetches half. */
static uint32_t lines_of(const WgmmaShape *shape, int64_t width, bool k_major, int sharers) {
    return (uint32_t)round_up(width, k_major ? SWIZZLED_LINES * sharers : LINE_BYTES / shape->in_bytes);
}

/* A stage need not go beyond a small matrix. */
static void size_stage(const WgmmaShape *shape, WgmmaPlan *plan) {
    WgmmaSetup *setup = &plan->setup;
    bool whole_a = shape->split || shape->gathered,
         whole_b = shape->split || (shape->gathered && !shape->b_k_major);
    setup->a_lines =
        lines_of(shape, whole_a ? plan->bm : min_i64(plan->bm, shape->m), shape->a_k_major, plan->cluster_n);
    setup->b_lines =
        lines_of(shape, whole_b ? plan->bn : min_i64(plan->bn, shape->n), shape->b_k_major, plan->cluster_m);
    setup->stage_sixteens = (setup->a_lines + setup->b_lines) * LINE_BYTES / 16;
}

static bool has_one_job_a_block(const WgmmaPlan *plan) {
    const GemmSchedule *schedule = &plan->schedule;
    return plan->cluster_k > 1 ||
           (gemm_blocks(schedule) <= plan->wave && !(schedule->whole_tiles && schedule->split_tiles));
}

static void give_each_block_one_job(const WgmmaShape *shape, WgmmaPlan *plan) {
    const GemmSchedule *schedule = &plan->schedule;
    WgmmaSetup *setup = &plan->setup;
    int64_t bk = plan->cluster_tile.bk, *grid = plan->geometry.grid;
    int64_t steps = ceil_div(schedule->split_tiles ? schedule->split_depth : shape->k, bk * plan->cluster_k);
    plan->jobs = schedule->split_tiles ? WGMMA_ONE_PART : WGMMA_ONE_TILE;
    setup->parts = (schedule->split_tiles ? schedule->splits : 1) * plan->cluster_k;
    setup->part_depth = (int32_t)(steps * bk);
    setup->stages = (uint32_t)min_i64(setup->stages, steps);
    if (setup->parts == 1) setup->lead = (uint8_t)min_i64(plan->bn > 128 ? LEAD_STEPS : 0, setup->stages - 1);
    grid[0] = (int64_t)schedule->tiles_down * plan->cluster_m;
    grid[1] = (int64_t)schedule->tiles_across * plan->cluster_n;
    grid[2] = shape->batch * setup->parts;
}

/* If b is kept, each step of k must always come to the same stages. */
static void make_persistent(const WgmmaShape *shape, WgmmaPlan *plan) {
    const GemmSchedule *schedule = &plan->schedule;
    WgmmaSetup *setup = &plan->setup;
    int64_t clusters = min_i64(gemm_blocks(schedule), plan->wave);
    int64_t steps = ceil_div(shape->k, plan->cluster_tile.bk), kept_stages = setup->stages / steps * steps;
    plan->jobs = WGMMA_MANY_JOBS;
    setup->keeps_b = kept_stages >= MIN_KEPT_STAGES && schedule->split_tiles == 0 && !shape->gathered;
    if (setup->keeps_b) {
        setup->stages = (uint32_t)kept_stages;
        clusters = ceil_div(schedule->whole_tiles, ceil_div(schedule->whole_tiles, clusters));
    }
    plan->geometry.grid[0] = clusters * plan->cluster_m;
    plan->geometry.grid[1] = plan->cluster_n;
}

/* Scales in blocks of columns need each tile to start on a block. */
static void keep_tiles_inside(const WgmmaShape *shape, WgmmaPlan *plan) {
    bool may = shape->overwrites && plan->schedule.split_tiles == 0;
    plan->setup.last_row =
        may && shape->m > plan->bm ? (int32_t)round_up(shape->m - plan->bm, SWIZZLED_LINES) : INT32_MAX;
    plan->setup.last_column = may && shape->n > plan->bn && shape->scaling != WGMMA_SCALES_STAGES
                                  ? (int32_t)round_up(shape->n - plan->bn, SWIZZLED_LINES)
                                  : INT32_MAX;
}

/* The parcels that a block receives from its cluster, which take the place of the stages. */
static int64_t inbox_bytes(const WgmmaPlan *plan) {
    int64_t parcels = (int64_t)plan->bm * plan->bn * plan->cluster_tile.sum_bytes / WGMMA_PARCEL_BYTES;
    return plan->cluster_k > 1 ? round_up(parcels, plan->cluster_k) * WGMMA_PARCEL_BYTES : 0;
}

void wgmma_lay_out(const WgmmaShape *shape, const DeviceInfo *device, WgmmaPlan *plan) {
    WgmmaSetup *setup = &plan->setup;
    int64_t summed_rows = max_i64(plan->bm, WGMMA_GROUP_ROWS);
    *setup = (WgmmaSetup){
        .rows = plan->bm, .k = (int32_t)shape->k, .batched = shape->batch > 1, .early = shape->early};
    plan->geometry = (Geometry){.block = {(summed_rows / WGMMA_GROUP_ROWS + 1) * WARPGROUP_THREADS},
                                .cluster = {plan->cluster_m, plan->cluster_n, plan->cluster_k},
                                .early = shape->early};
    size_stage(shape, plan);
    keep_tiles_inside(shape, plan);

    /* The tensor cores read a whole tile from a short stage, and so overrun the last. */
    int64_t lines = setup->a_lines + setup->b_lines;
    int64_t overrun =
        max_i64(summed_rows, setup->a_lines + lines_of(shape, plan->bn, shape->b_k_major, 1)) - lines;
    int64_t before = WGMMA_CONTROL_BYTES + summed_rows * WGMMA_STAGING_LINES * LINE_BYTES;
    int64_t room = (device->shared_per_block - before) / LINE_BYTES - overrun;
    setup->stages = (uint32_t)min_i64(room / lines, WGMMA_MAX_STAGES);
    if (has_one_job_a_block(plan))
        give_each_block_one_job(shape, plan);
    else
        make_persistent(shape, plan);
    setup->producers = (uint8_t)min_i64(setup->stages, lines <= LONE_PRODUCER_LINES ? 2 : 1);
    plan->geometry.shared_bytes =
        before + max_i64((setup->stages * lines + overrun) * LINE_BYTES, inbox_bytes(plan));

    /* These two number the tiles down whole columns. */
    bool by_columns = plan->jobs != WGMMA_MANY_JOBS || setup->keeps_b;
    while (by_columns && 1 << plan->schedule.band_shift < plan->schedule.tiles_down)
        plan->schedule.band_shift++;
}
