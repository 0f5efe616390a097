#include "ops/gemm/tiles.h"

#include "core/util.h"
#include "ops/gemm/tuned.h"

#include <math.h>
#include <stdio.h>

enum {
    FMAS_A_CYCLE = 128,     /* of a multiprocessor: in f32, and in f64 on tensor cores */
    SHARED_RESERVED = 1024, /* bytes that the driver adds to each block */
    MAX_TILES = 1 << 30,
};

static int64_t shared_bytes(const TileSet *set, const TileShape *shape) {
    return dtype_size(set->dtype) * shape->stages * set->stage_elements(shape);
}

static TileCost cost_of(const TileSet *set, const TileShape *shape, const DeviceInfo *device) {
    double cycles = (double)shape->bm * shape->bn / FMAS_A_CYCLE;
    int64_t fitting = device->shared_per_sm / (shared_bytes(set, shape) + SHARED_RESERVED);
    /* A block's neighbours hide some of its start and end. */
    double overhead = set->overhead ? set->overhead * cycles : 80 * cycles / shape->resident;
    return (TileCost){
        .bm = shape->bm,
        .bn = shape->bn,
        .bk = shape->bk,
        .resident = (int)min_i64(shape->resident, fitting),
        .sum_bytes = (int)dtype_size(set->dtype),
        .cycles_per_k = cycles / shape->busy,
        .latency_per_k = cycles / shape->alone,
        .cycles_a_block = 200 + overhead,
    };
}

static bool is_candidate(const TileSet *set, const TileShape *shape, const GemmProblem *problem,
                         const int *params, const DeviceInfo *device) {
    return (!params[TUNED_BM] || params[TUNED_BM] == shape->bm) &&
           (!params[TUNED_BN] || params[TUNED_BN] == shape->bn) &&
           shared_bytes(set, shape) <= device->shared_per_block &&
           problem->batch * ceil_div(problem->m, shape->bm) * ceil_div(problem->n, shape->bn) < MAX_TILES;
}

Status tiles_support(const TileSet *set, const GemmProblem *problem, const int *params,
                     const DeviceInfo *device) {
    for (int i = 0; i < set->count; i++)
        if (is_candidate(set, &set->shapes[i], problem, params, device)) return STATUS_OK;
    return fail(STATUS_UNSUPPORTED, "tuned has no tile with bm = %d and bn = %d for this problem",
                params[TUNED_BM], params[TUNED_BN]);
}

/* Blocks that start together may share a multiprocessor while another has none. So whole tiles and the pieces
 * of split ones must not be in the first lot together. */
static GemmEstimate schedule(const GemmProblem *problem, TileCost tile, int splits,
                             const DeviceInfo *device) {
    GemmEstimate estimate = gemm_schedule(problem, tile, splits, device);
    int whole = estimate.schedule.whole_tiles;
    bool mixed = estimate.schedule.split_tiles > 0 && whole > 0 && whole < device->sm_count * tile.resident;
    return mixed && splits == 0 ? gemm_schedule(problem, tile, 1, device) : estimate;
}

Status tiles_plan(Context *context, const TileSet *set, const GemmProblem *problem, TilePlan *plan) {
    const DeviceInfo *device = &context->device->info;
    const TileShape *shape = set->shapes;
    GemmEstimate best = {.cycles = INFINITY};
    for (const TileShape *other = set->shapes; other < set->shapes + set->count; other++) {
        if (!is_candidate(set, other, problem, context->params, device)) continue;
        GemmEstimate estimate =
            schedule(problem, cost_of(set, other, device), context->params[TUNED_SPLITS], device);
        if (estimate.cycles < best.cycles) {
            best = estimate;
            shape = other;
        }
    }

    *plan = (TilePlan){.cost = cost_of(set, shape, device), .schedule = best.schedule};
    snprintf(plan->arguments, sizeof plan->arguments, "%s<%d, %d, %d, %d, %d, %d>, %d", set->type, shape->bm,
             shape->bn, shape->bk, shape->tm, shape->tn, shape->stages, shape->resident);
    TRY(gemm_reserve_partials(context, plan->cost, &plan->schedule));
    plan->geometry = (Geometry){.grid = {gemm_blocks(&plan->schedule)},
                                .block = {shape->bm * shape->bn / (shape->tm * shape->tn)},
                                .shared_bytes = shared_bytes(set, shape)};
    return STATUS_OK;
}
