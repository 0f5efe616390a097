/* Estimates the time of a plan, from its waves and from what each step asks of the hardware. The constants
 * are fitted, in nanoseconds or as factors. A line is 128 bytes of an operand. */
#include "core/util.h"
#include "ops/tile/costs.h"
#include "ops/tile/wgmma_plan.h"

#include <math.h>

/* The arithmetic of a step. */
static double least_step = 90.7, step_a_sum = 0.0193, split_products = 1.5, tall_sums = 1.02;
static double fp8_a_sum = 0.0305, fp8_part = 27.7, fp8_turn = 35.6; /* a warpgroup waits, and then adds */
static double shared_line = 0.299, transposed_lines = 3.52;

/* Its loads. A line is dearer if it straddles, and cheaper if neighbours ask for it together. */
static double line_into_sm = 0.714, fetched_line = 0.198, line_from_l2 = 0.00407;
static double line_of_power = 0.0013; /* which the tensor cores then lack */
static double straddled_lines = 2.06, straddled_sectors = 3.71, merged_lines = 0.517, kept_lines = 0.411;
static double dram_byte = 0.000246;

/* A tile's results. Rows that end within a line are ragged, and a tall tile has no registers to wait in. */
static double tile_start = 564, tile_row_byte = 0.15, tall_byte = 0.00381;
static double written_byte = 0.00018, last_tile_byte = 0.009, ragged_rows = 1.31;

/* The launch, and the adding up of parts of k. */
static double first_line = 2.93, block_start = 2.61, cluster_start = 395, persistent_start = 842;
static double exchange_start = 466, exchange_byte = 0.068;
static double add_launch = 728, add_split = 9.97, partial_block = 2.74, partial_byte = 0.000344;

#define COST(name) \
    { #name, &(name) }

const Cost wgmma_costs[] = {
    COST(least_step),
    COST(step_a_sum),
    COST(split_products),
    COST(tall_sums),
    COST(fp8_a_sum),
    COST(fp8_part),
    COST(fp8_turn),
    COST(shared_line),
    COST(transposed_lines),
    COST(line_into_sm),
    COST(fetched_line),
    COST(line_from_l2),
    COST(line_of_power),
    COST(straddled_lines),
    COST(straddled_sectors),
    COST(merged_lines),
    COST(kept_lines),
    COST(dram_byte),
    COST(tile_start),
    COST(tile_row_byte),
    COST(tall_byte),
    COST(written_byte),
    COST(last_tile_byte),
    COST(ragged_rows),
    COST(first_line),
    COST(block_start),
    COST(cluster_start),
    COST(persistent_start),
    COST(exchange_start),
    COST(exchange_byte),
    COST(add_launch),
    COST(add_split),
    COST(partial_block),
    COST(partial_byte),
    {0},
};

/* Limits that overlap, but not perfectly: a little more than the larger. */
static double overlapped(double x, double y) {
    return sqrt(sqrt(x * x * x * x + y * y * y * y));
}

/* The same within a step, where they overlap better. */
static double pipelined(double x, double y) {
    return sqrt(overlapped(x * x, y * y));
}

static double straddling(Straddle straddle) {
    return straddle == STRADDLES_SECTORS ? straddled_sectors
           : straddle == STRADDLES_LINES ? straddled_lines
                                         : 1;
}

static int cluster_blocks(const WgmmaPlan *plan) {
    return plan->cluster_m * plan->cluster_n * plan->cluster_k;
}

static double arithmetic_time(const WgmmaShape *shape, const WgmmaPlan *plan, double loaded_lines) {
    double groups = (double)ceil_div(plan->bm, WGMMA_GROUP_ROWS), sums = WGMMA_GROUP_ROWS * plan->bn;
    double tensor_cores = step_a_sum * groups * sums *
                          (shape->split ? split_products
                           : groups > 2 ? tall_sums
                                        : 1),
           warpgroup = least_step;
    if (shape->fp8) {
        int parts = plan->bn > WGMMA_WHOLE_FP8_COLUMNS ? 2 : 1;
        warpgroup = fp8_a_sum * sums + fp8_part * parts;
        if (parts == 1 && groups == 2) tensor_cores += fp8_turn;
    }
    bool transposes = shape->in_bytes == 4 && !shape->a_k_major && !shape->split;
    double read_lines = groups * (WGMMA_GROUP_ROWS * (transposes ? transposed_lines : 1) + plan->bn);
    return pipelined(pipelined(warpgroup, tensor_cores), shared_line * (read_lines + loaded_lines));
}

static double step_time(const WgmmaShape *shape, const WgmmaPlan *plan, double blocks) {
    const WgmmaSetup *setup = &plan->setup;
    double a = setup->a_lines, b = setup->b_lines * (setup->keeps_b ? kept_lines : 1);
    bool merged = plan->cluster_m * plan->cluster_n == 1 && plan->schedule.tiles_down > 1 && !shape->early &&
                  shape->b_straddles != STRADDLES_SECTORS;
    double fetched = a * straddling(shape->a_straddles) / plan->cluster_n +
                     b * straddling(shape->b_straddles) * (merged ? merged_lines : 1.0 / plan->cluster_m);
    double loads =
        pipelined(line_into_sm * (a + b) + fetched_line * fetched, line_from_l2 * blocks * fetched);
    return pipelined(arithmetic_time(shape, plan, a + b), loads) + line_of_power * blocks * fetched;
}

static double result_bytes(const WgmmaPlan *plan, int element_bytes) {
    int row = plan->bn * element_bytes;
    return plan->bm * row * (row % LINE_BYTES ? ragged_rows : 1) / plan->cluster_k;
}

static double wave_time(const WgmmaShape *shape, const WgmmaPlan *plan, int64_t clusters, int64_t depth) {
    if (clusters == 0) return 0;
    double blocks = (double)clusters * cluster_blocks(plan), bytes = result_bytes(plan, shape->out_bytes);
    double steps = (double)ceil_div(depth, (int64_t)plan->cluster_tile.bk * plan->cluster_k);
    double time = overlapped(steps * step_time(shape, plan, blocks),
                             plan->jobs == WGMMA_MANY_JOBS ? written_byte * bytes * blocks : 0);
    if (plan->bm > 2 * WGMMA_GROUP_ROWS) time += tall_byte * bytes;
    return time + tile_start + tile_row_byte * plan->bn * shape->out_bytes;
}

/* What no other work hides: the first stage's arrival, and the last tile's way out. */
static double ends_time(const WgmmaShape *shape, const WgmmaPlan *plan) {
    const int64_t *grid = plan->geometry.grid;
    int sum_bytes = plan->cluster_tile.sum_bytes;
    double time =
        block_start * (double)(grid[0] * grid[1] * max_i64(grid[2], 1)) +
        first_line * (plan->setup.a_lines + plan->setup.b_lines) +
        last_tile_byte * result_bytes(plan, plan->schedule.split_tiles ? sum_bytes : shape->out_bytes);
    if (plan->jobs == WGMMA_MANY_JOBS) time += persistent_start;
    if (plan->cluster_m * plan->cluster_n > 1) time += cluster_start;
    if (plan->cluster_k > 1) time += exchange_start + exchange_byte * plan->bm * plan->bn * sum_bytes;
    return time;
}

double wgmma_estimate(const WgmmaShape *shape, const WgmmaPlan *plan) {
    const GemmSchedule *schedule = &plan->schedule;
    const TileCost *tile = &plan->cluster_tile;
    int wave = plan->wave;
    int64_t full_waves = schedule->whole_tiles / wave;
    int64_t parts = (int64_t)schedule->split_tiles * schedule->splits;
    double waves =
        (double)full_waves * wave_time(shape, plan, wave, shape->k) +
        wave_time(shape, plan, schedule->whole_tiles % wave, shape->k) +
        (double)ceil_div(parts, wave) * wave_time(shape, plan, min_i64(parts, wave), schedule->split_depth);
    double time = pipelined(waves, dram_byte * (double)shape->dram_bytes) + ends_time(shape, plan);
    if (parts == 0) return time;
    int64_t part_bytes = min_i64(tile->bm, shape->m) * tile->bn * tile->sum_bytes;
    return time + add_launch + add_split * schedule->splits +
           (double)parts * (partial_block * cluster_blocks(plan) + partial_byte * (double)part_bytes);
}
