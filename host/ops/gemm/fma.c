/* tuned's f32 kernels: which tile, which loaders, and the launch. */
#include "core/util.h"
#include "ops/gemm/schedule.h"
#include "ops/gemm/tuned.h"

#include <math.h>

typedef struct {
    int bm, bn, bk, tm, tn, stages, resident; /* as in kernels/gemm/fma/tile.cuh and fma.cu */
    double busy,
        alone; /* the share of a multiprocessor's FMA rate that many blocks reach, and that one does */
} FmaTile;

/* Shares measured on an H100. Larger tiles spend less on loads; smaller ones waste less on edges and waves.
 */
static const FmaTile tiles[] = {
    {128, 128, 16, 8, 16, 3, 2, 0.84, 0.75}, {64, 128, 16, 8, 8, 3, 3, 0.76, 0.65},
    {64, 64, 16, 8, 4, 3, 4, 0.66, 0.55},    {32, 64, 16, 4, 4, 4, 6, 0.5, 0.4},
    {16, 128, 16, 4, 4, 4, 5, 0.5, 0.4},     {128, 32, 16, 8, 4, 4, 4, 0.6, 0.5},
};

enum {
    FMAS_A_CYCLE = 128,
    SHARED_RESERVED = 1024, /* bytes that the driver adds to each block */
    MAX_TILE_SIDE = 128,
    MAX_TILES = 1 << 30,
};

static int64_t shared_bytes(const FmaTile *tile) {
    return dtype_size(DTYPE_F32) * tile->stages * tile->bk * (tile->bm + tile->bn + GEMM_TILE_PADDING);
}

static TileCost cost_of(const FmaTile *tile, const DeviceInfo *device) {
    double cycles = (double)tile->bm * tile->bn / FMAS_A_CYCLE;
    return (TileCost){
        .bm = tile->bm,
        .bn = tile->bn,
        .bk = tile->bk,
        .resident =
            (int)min_i64(tile->resident, device->shared_per_sm / (shared_bytes(tile) + SHARED_RESERVED)),
        .sum_bytes = sizeof(float),
        .cycles_per_k = cycles / tile->busy,
        .latency_per_k = cycles / tile->alone,
        .cycles_a_block = 200 + 16 * cycles,
    };
}

static bool is_candidate(const FmaTile *tile, const GemmProblem *problem, const int *params,
                         const DeviceInfo *device) {
    return (!params[TUNED_BM] || params[TUNED_BM] == tile->bm) &&
           (!params[TUNED_BN] || params[TUNED_BN] == tile->bn) &&
           shared_bytes(tile) <= device->shared_per_block &&
           problem->batch * ceil_div(problem->m, tile->bm) * ceil_div(problem->n, tile->bn) < MAX_TILES;
}

/* The loader in kernels/gemm/fma/loaders.cuh for an operand whose k runs along `depth`, or NULL. */
static const char *loader_for(const Tensor *operand, int depth) {
    int width = depth == GEMM_ROW ? GEMM_COLUMN : GEMM_ROW;
    const int64_t *strides = operand->strides;
    bool aligned = (uintptr_t)tensor_data(operand) % 16 == 0 && strides[GEMM_BATCH] % 4 == 0 &&
                   strides[depth] % 4 == 0 && operand->shape.sizes[width] % 4 == 0;
    int64_t span = min_i64(operand->shape.sizes[width], MAX_TILE_SIDE) * strides[width];
    if (strides[depth] == 1 && span <= UINT32_MAX) return "DepthLoader";
    if (strides[width] == 1) return aligned ? "PacketWidthLoader" : "ScalarWidthLoader";
    return NULL;
}

Status gemm_fma_supports(const GemmProblem *problem, const int *params, const DeviceInfo *device) {
    if (problem->a.dtype != DTYPE_F32)
        return fail(STATUS_UNSUPPORTED, "tuned has tiles to choose from only for f32, got %s",
                    dtype_name(problem->a.dtype));
    if (device->compute < 80)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles need sm_80, got %s", device->arch);
    if (!loader_for(&problem->a, GEMM_COLUMN) || !loader_for(&problem->b, GEMM_ROW) ||
        problem->out.strides[GEMM_COLUMN] != 1 || problem->k > INT32_MAX)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles need contiguous rows or columns, and k below 2^31");
    for (int i = 0; i < COUNT_OF(tiles); i++)
        if (is_candidate(&tiles[i], problem, params, device)) return STATUS_OK;
    return fail(STATUS_UNSUPPORTED, "tuned has no tile with bm = %d and bn = %d for this problem",
                params[TUNED_BM], params[TUNED_BN]);
}

Status gemm_fma_run(Context *context, const GemmProblem *problem) {
    const DeviceInfo *device = &context->device->info;
    const FmaTile *tile = tiles;
    GemmEstimate best = {.cycles = INFINITY};
    for (int i = 0; i < COUNT_OF(tiles); i++) {
        if (!is_candidate(&tiles[i], problem, context->params, device)) continue;
        GemmEstimate estimate =
            gemm_schedule(problem, cost_of(&tiles[i], device), context->params[TUNED_SPLITS], device);
        if (estimate.cycles < best.cycles) {
            best = estimate;
            tile = &tiles[i];
        }
    }

    TileCost cost = cost_of(tile, device);
    ScheduledGemmArgs args = {gemm_args(problem, 0), best.schedule};
    TRY(gemm_reserve_partials(context, cost, &args.schedule));
    Geometry geometry = {.grid = {gemm_blocks(&args.schedule)},
                         .block = {tile->bm * tile->bn / (tile->tm * tile->tn)},
                         .shared_bytes = shared_bytes(tile)};
    TRY(launch(context, "gemm/fma.cu", geometry, &args,
               "fma_gemm<FmaTile<%d, %d, %d, %d, %d, %d>, %d, %s, %s>", tile->bm, tile->bn, tile->bk,
               tile->tm, tile->tn, tile->stages, tile->resident, loader_for(&problem->a, GEMM_COLUMN),
               loader_for(&problem->b, GEMM_ROW)));
    return gemm_add_partials(context, &args, cost, DTYPE_F32, DTYPE_F32);
}
