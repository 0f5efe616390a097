/* tuned's kernel for small products whose operands the others would have to pack: which it takes, and the
 * launch. */
#include "kernels/gemm/small.h"

#include "core/util.h"
#include "core/view.h"
#include "kernels/tile/pack_args.h"
#include "ops/gemm/tuned.h"
#include "ops/tile/dispatch.h"

enum {
    /* Measured on an H200. Beyond either of these for one multiprocessor, packing first is quicker. */
    MOST_STEPS = 32,
    MOST_LINES = 5000,
};

/* How the kernel reads a, or the transpose of b. */
typedef struct {
    SmallOperand operand;
    bool k_major;
    int64_t piece; /* the elements of one load; 0 if the kernel cannot read it */
    int64_t lines; /* of the cache, that a warp's loads touch in a step, counted for each load */
} Reading;

static Reading reading_of(Tensor runs, int depth) {
    int width = depth == GEMM_ROW ? GEMM_COLUMN : GEMM_ROW;
    int64_t rows = runs.shape.sizes[width], size = dtype_size(runs.dtype);
    bool k_major = runs.strides[depth] == 1 && (runs.shape.sizes[depth] > 1 || runs.strides[width] != 1);
    if ((k_major ? depth : width) == GEMM_ROW) view_transpose(&runs, GEMM_ROW, GEMM_COLUMN);

    const int64_t *sizes = runs.shape.sizes, *strides = runs.strides;
    int64_t pitch = sizes[GEMM_ROW] > 1 ? strides[GEMM_ROW] : 0;
    if (strides[GEMM_COLUMN] != 1 || pitch < 0 || sizes[GEMM_ROW] * pitch > INT32_MAX) return (Reading){0};
    int64_t longest = k_major ? CHUNK_BYTES / size : SMALL_LANE_ROWS;
    int64_t starts = (int64_t)(uintptr_t)tensor_data(&runs) / size | strides[GEMM_BATCH] | pitch;
    int64_t multiples = starts | sizes[GEMM_COLUMN] | longest, piece = multiples & -multiples;
    return (Reading){.operand = {tensor_data(&runs), strides[GEMM_BATCH], (int32_t)rows, (uint32_t)pitch},
                     .k_major = k_major,
                     .piece = piece * size > 1 ? piece : 0, /* single bytes take too many registers */
                     .lines = SMALL_STEP_BYTES / (piece * size) * (k_major ? 8 : 4)};
}

static int64_t steps_of(const GemmProblem *problem) {
    return ceil_div(problem->k * dtype_size(problem->a.dtype), SMALL_STEP_BYTES);
}

/* On the busiest multiprocessor. */
static int64_t blocks_of(const GemmProblem *problem, const DeviceInfo *device) {
    int64_t tiles = problem->batch * ceil_div(problem->m, SMALL_SIDE) * ceil_div(problem->n, SMALL_SIDE);
    return ceil_div(tiles, device->sm_count);
}

Status gemm_small_supports(const void *data, const int *params, const DeviceInfo *device) {
    const GemmProblem *problem = data;
    int64_t steps = blocks_of(problem, device) * steps_of(problem);
    if (steps <= MOST_STEPS && !tuned_asks_for_a_tile(params) && !problem->skip) {
        Reading a = reading_of(problem->a, GEMM_COLUMN), b = reading_of(problem->b, GEMM_ROW);
        bool packs = device_can(device, CAN_WGMMA) ? gemm_wgmma_packs(problem) : gemm_mma_packs(problem);
        if (packs && a.piece && b.piece && steps * (a.lines + b.lines) <= MOST_LINES) return STATUS_OK;
    }
    return fail(STATUS_UNSUPPORTED, "the product is not small, or needs no packing");
}

Status gemm_small_run(Context *context, const void *data) {
    const GemmProblem *problem = data;
    Reading a = reading_of(problem->a, GEMM_COLUMN), b = reading_of(problem->b, GEMM_ROW);
    int64_t warps = blocks_of(problem, context->info) > 2 ? 4 : 8; /* so that they all fit at once */
    SmallArgs args = {a.operand, b.operand, (int32_t)problem->k, gemm_args(problem, 0)};
    Geometry geometry = {
        .grid = {ceil_div(problem->n, SMALL_SIDE), ceil_div(problem->m, SMALL_SIDE), problem->batch},
        .block = {warps * WARP_SIZE}};
    return launch(context, "gemm/small.cu", geometry, &args,
                  "small_gemm<%s, %s, Reading<%s, %d>, Reading<%s, %d>, %d, %d>",
                  dtype_name(problem->a.dtype), dtype_name(problem->out.dtype), major_name(a.k_major),
                  (int)a.piece, major_name(b.k_major), (int)b.piece, (int)warps,
                  (int)ceil_div(steps_of(problem), warps));
}
