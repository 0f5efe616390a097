/* tuned's kernels that sum in f64: which tile, which loaders, and the launch. */
#include "core/util.h"
#include "ops/gemm/tiles.h"
#include "ops/gemm/tuned.h"

/* Shares measured on an H100. Larger tiles ask less of L2; smaller ones waste less on edges and waves. */
static const TileShape shapes[] = {
    {128, 128, 16, 8, 8, 4, 1, 0.95, 0.95}, {128, 64, 16, 8, 8, 3, 2, 0.91, 0.82},
    {64, 64, 16, 4, 8, 3, 3, 0.85, 0.72},   {128, 32, 16, 4, 8, 3, 2, 0.75, 0.6},
    {32, 64, 16, 4, 4, 6, 2, 0.62, 0.62},   {16, 128, 16, 2, 8, 4, 2, 0.45, 0.4},
    {128, 16, 16, 4, 4, 4, 2, 0.45, 0.4},
};

/* Enough for either order of a Panel, since no side of a tile is shorter than its depth. */
int64_t mma_stage_elements(const TileShape *shape) {
    return (int64_t)(shape->bm + shape->bn) * (shape->bk + GEMM_TILE_PADDING);
}

static const TileSet tiles = {.type = "MmaTile",
                              .dtype = DTYPE_F64,
                              .shapes = shapes,
                              .count = COUNT_OF(shapes),
                              .stage_elements = mma_stage_elements};

/* The loader in kernels/gemm/mma/loader.cuh for an operand whose k runs along `depth`, or NULL. */
static const char *loader_for(const Tensor *operand, int depth) {
    int width = depth == GEMM_ROW ? GEMM_COLUMN : GEMM_ROW;
    const int64_t *strides = operand->strides;
    bool along_depth = strides[depth] == 1;
    int along = along_depth ? depth : width, across = along_depth ? width : depth;
    if (strides[along] != 1) return NULL;
    bool pairs = (uintptr_t)tensor_data(operand) % (2 * dtype_size(operand->dtype)) == 0 &&
                 strides[GEMM_BATCH] % 2 == 0 && strides[across] % 2 == 0 &&
                 operand->shape.sizes[along] % 2 == 0;
    if (along_depth) return pairs ? "DepthPairs" : "DepthSingles";
    return pairs ? "WidthPairs" : "WidthSingles";
}

Status gemm_mma_supports(const GemmProblem *problem, const int *params, const DeviceInfo *device) {
    if (device->compute < 90)
        return fail(STATUS_UNSUPPORTED, "tuned's f64 tiles need sm_90, got %s", device->arch);
    if (!loader_for(&problem->a, GEMM_COLUMN) || !loader_for(&problem->b, GEMM_ROW) ||
        problem->out.strides[GEMM_COLUMN] != 1 || problem->k > INT32_MAX)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles need contiguous rows or columns, and k below 2^31");
    return tiles_support(&tiles, problem, params, device);
}

Status gemm_mma_run(Context *context, const GemmProblem *problem) {
    TilePlan plan;
    TRY(tiles_plan(context, &tiles, problem, &plan));
    ScheduledGemmArgs args = {gemm_args(problem, 0), plan.schedule};
    TRY(launch(context, "gemm/mma.cu", plan.geometry, &args, "mma_gemm<%s, %s, %s, %s>", plan.arguments,
               loader_for(&problem->a, GEMM_COLUMN), loader_for(&problem->b, GEMM_ROW),
               dtype_name(problem->a.dtype)));
    return gemm_add_partials(context, &args, plan.cost, DTYPE_F64, problem->out.dtype);
}
