#include "ops/tile/schedule.h"

#include "core/util.h"
#include "ops/tile/costs.h"

#include <math.h>

/* The price of splitting, fitted on an H200: a second launch, and each partial sum's trip through L2. */
static double add_launch_cycles = 2600, add_bytes_a_cycle = 2000;

const Cost schedule_costs[] = {
    {"add_launch_cycles", &add_launch_cycles}, {"add_bytes_a_cycle", &add_bytes_a_cycle}, {0}};

/* A split wave is cut into at most this many blocks a multiprocessor, which bounds the workspace. */
enum { MAX_SPLIT_WAVES = 6 };

/* Cycles for each k of `blocks` blocks that share a multiprocessor: from one alone, evenly up to a full
 * house. */
static double shared_cycles_per_k(TileCost tile, int64_t blocks) {
    double full = fmax(tile.resident * tile.cycles_per_k, tile.latency_per_k);
    if (blocks == tile.resident) return full;
    return tile.latency_per_k + (full - tile.latency_per_k) * (double)(blocks - 1) / (tile.resident - 1);
}

/* Cycles for one multiprocessor to get through `blocks` blocks of this depth, `resident` at a time. */
static double busy_cycles(TileCost tile, int64_t blocks, int64_t depth) {
    if (blocks == 0) return 0;
    int64_t last = (blocks - 1) % tile.resident + 1;
    double per_k = (double)(blocks - last) * tile.cycles_per_k + shared_cycles_per_k(tile, last);
    return per_k * (double)round_up(depth, tile.bk) + (double)blocks * tile.cycles_a_block;
}

GemmSchedule gemm_whole_tiles(int64_t batch, int64_t m, int64_t n, TileCost tile) {
    GemmSchedule whole = {.tiles_down = (int32_t)ceil_div(m, tile.bm),
                          .tiles_across = (int32_t)ceil_div(n, tile.bn),
                          .band_shift = tile.bn >= 3 * tile.bm ? 4 : 3};
    whole.whole_tiles = (int32_t)(batch * whole.tiles_down * whole.tiles_across);
    return whole;
}

GemmSchedule gemm_split_last_wave(GemmSchedule whole, int64_t k, int bk, int64_t splits, int wave) {
    GemmSchedule split = whole;
    split.split_tiles = whole.whole_tiles % wave;
    split.whole_tiles -= split.split_tiles;
    split.split_depth = round_up(ceil_div(k, splits), bk);
    split.splits = (int32_t)ceil_div(k, split.split_depth);
    return split.splits == 1 || split.split_tiles == 0 ? whole : split;
}

static GemmEstimate estimate(GemmSchedule whole, int64_t k, TileCost tile, int64_t splits, int sm_count) {
    GemmSchedule split = gemm_split_last_wave(whole, k, tile.bk, splits, sm_count);
    if (split.split_tiles == 0)
        return (GemmEstimate){whole, busy_cycles(tile, ceil_div(whole.whole_tiles, sm_count), k)};

    int64_t partials = (int64_t)split.split_tiles * split.splits;
    double bytes = (double)(partials * tile.bm * tile.bn * tile.sum_bytes);
    return (GemmEstimate){split, busy_cycles(tile, split.whole_tiles / sm_count, k) +
                                     busy_cycles(tile, ceil_div(partials, sm_count), split.split_depth) +
                                     add_launch_cycles + bytes / add_bytes_a_cycle};
}

GemmEstimate gemm_schedule(GemmSchedule whole, int64_t k, TileCost tile, int splits,
                           const DeviceInfo *device) {
    GemmEstimate best = estimate(whole, k, tile, max_i64(splits, 1), device->sm_count);

    /* If whole tiles leave room for pieces beside them, a second wave of pieces makes the GPU put several
     * whole tiles on one multiprocessor and none on another. */
    int whole_waves = whole.whole_tiles / device->sm_count;
    int most_waves = whole_waves > 0 && whole_waves < tile.resident ? 1 : MAX_SPLIT_WAVES;

    /* Only the counts that just fill a whole number of waves are worth trying. */
    int left_over = whole.whole_tiles % device->sm_count;
    for (int waves = 1; splits == 0 && left_over > 0 && waves <= most_waves; waves++) {
        int ways = waves * device->sm_count / left_over;
        GemmEstimate other = estimate(whole, k, tile, ways, device->sm_count);
        if (other.cycles < best.cycles) best = other;
    }
    return best;
}

Status gemm_reserve_partials(Context *context, TileCost tile, GemmSchedule *schedule) {
    if (schedule->split_tiles == 0) return STATUS_OK;
    int64_t bytes = (int64_t)schedule->split_tiles * schedule->splits * tile.bm * tile.bn * tile.sum_bytes;
    Status status = context_workspace(context, bytes, &schedule->partials);
    if (status != STATUS_NO_MEMORY) return status;
    schedule->whole_tiles += schedule->split_tiles;
    schedule->split_tiles = 0;
    return STATUS_OK;
}

Geometry gemm_partials_geometry(const GemmSchedule *schedule, TileCost tile) {
    enum { MOST_SHARERS = 8, ENOUGH_THREADS = 1 << 17 }; /* to fill a GPU */
    int64_t threads = (int64_t)schedule->split_tiles * tile.bm * tile.bn / 4;
    int64_t wanted = min_i64(ceil_div(schedule->splits, GEMM_ADD_LOADS), ceil_div(ENOUGH_THREADS, threads));
    int64_t sharers = min_i64(power_of_two_above(wanted), MOST_SHARERS);
    return (Geometry){
        .grid = {ceil_div(tile.bm * tile.bn / 4, GEMM_ADD_THREADS / sharers), schedule->split_tiles},
        .block = {WARP_SIZE / sharers, sharers, GEMM_ADD_THREADS / WARP_SIZE},
        .early = true};
}

Status gemm_add_partials(const Context *context, const ScheduledGemmArgs *args, TileCost tile, DType sum,
                         DType out) {
    const GemmSchedule *schedule = &args->schedule;
    if (schedule->split_tiles == 0) return STATUS_OK;
    Geometry geometry = gemm_partials_geometry(schedule, tile);
    return launch(context, "gemm/add_partials.cu", geometry, args, "add_partials<%s, %s, %d, %d>",
                  dtype_name(out), dtype_name(sum), tile.bm, tile.bn);
}
