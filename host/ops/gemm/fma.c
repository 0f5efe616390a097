/* tuned's f32 kernels: which tile, which loaders, and the launch. */
#include "core/util.h"
#include "ops/gemm/tiles.h"
#include "ops/gemm/tuned.h"

enum { MAX_TILE_SIDE = 128 };

/* Shares measured on an H100. Larger tiles spend less on loads; smaller ones waste less on edges. */
static const TileShape shapes[] = {
    {128, 128, 16, 8, 16, 3, 2, 0.84, 0.75}, {64, 128, 16, 8, 8, 3, 3, 0.76, 0.65},
    {64, 64, 16, 8, 4, 3, 4, 0.66, 0.55},    {32, 64, 16, 4, 4, 4, 6, 0.5, 0.4},
    {16, 128, 16, 4, 4, 4, 5, 0.5, 0.4},     {128, 32, 16, 8, 4, 4, 4, 0.6, 0.5},
};

int64_t fma_stage_elements(const TileShape *shape) {
    return (int64_t)shape->bk * (shape->bm + shape->bn + GEMM_TILE_PADDING);
}

static const TileSet tiles = {.type = "FmaTile",
                              .dtype = DTYPE_F32,
                              .shapes = shapes,
                              .count = COUNT_OF(shapes),
                              .stage_elements = fma_stage_elements,
                              .overhead = 16};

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
    return tiles_support(&tiles, problem, params, device);
}

Status gemm_fma_run(Context *context, const GemmProblem *problem) {
    TilePlan plan;
    TRY(tiles_plan(context, &tiles, problem, &plan));
    ScheduledGemmArgs args = {gemm_args(problem, 0), plan.schedule};
    TRY(launch(context, "gemm/fma.cu", plan.geometry, &args, "fma_gemm<%s, %s, %s>", plan.arguments,
               loader_for(&problem->a, GEMM_COLUMN), loader_for(&problem->b, GEMM_ROW)));
    return gemm_add_partials(context, &args, plan.cost, DTYPE_F32, DTYPE_F32);
}
