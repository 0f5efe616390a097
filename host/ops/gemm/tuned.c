/* Gives each problem to the fastest of our kernels that takes it. */
#include "ops/gemm/tuned.h"

#include <stdio.h>

/* The ladder's thread_tile takes any dtype and strides on any GPU. */
static Status run_portable(const Context *context, const GemmProblem *problem) {
    enum { SIDE = 64, BK = 16, THREAD_SIDE = 4, THREADS_A_SIDE = SIDE / THREAD_SIDE };
    DType out = problem->out.dtype, sum = out == DTYPE_F16 || out == DTYPE_BF16 ? DTYPE_F32 : out;
    GemmTiledKernel kernel = {.file = "gemm/thread_tile.cu", .bm = SIDE, .bn = SIDE};
    kernel.geometry = (Geometry){.block = {(int64_t)THREADS_A_SIDE * THREADS_A_SIDE},
                                 .shared_bytes = dtype_size(sum) * 2 * SIDE * BK};
    snprintf(kernel.name, sizeof kernel.name, "thread_tile<%d, %d, %d, %d, %d, %s, %s, %s>", SIDE, SIDE, BK,
             THREAD_SIDE, THREAD_SIDE, dtype_name(problem->a.dtype), dtype_name(out), dtype_name(sum));
    return gemm_launch_tiles(context, problem, &kernel);
}

/* Left to itself tuned takes everything. Parameters ask for a particular kernel, which may refuse. */
static Status supports(const void *data, const int *params, const DeviceInfo *device) {
    if (!params[TUNED_BM] && !params[TUNED_BN] && !params[TUNED_SPLITS]) return STATUS_OK;
    GemmProblem problem = gemm_by_rows(data);
    if (problem.a.dtype == DTYPE_F64) return gemm_mma_supports(&problem, params, device);
    return gemm_fma_supports(&problem, params, device);
}

static Status run(Context *context, const void *data) {
    GemmProblem problem = gemm_by_rows(data);
    if (gemm_fma_supports(&problem, context->params, &context->device->info) == STATUS_OK)
        return gemm_fma_run(context, &problem);
    if (problem.a.dtype == DTYPE_F64 &&
        gemm_mma_supports(&problem, context->params, &context->device->info) == STATUS_OK)
        return gemm_mma_run(context, &problem);
    return run_portable(context, &problem);
}

static const Param params[] = {
    [TUNED_BM] = {"bm", 0, 0, 1024},
    [TUNED_BN] = {"bn", 0, 0, 1024},
    [TUNED_SPLITS] = {"splits", 0, 0, 1024},
    {0},
};

const Impl gemm_tuned = {
    .name = "tuned", .devices = DEVICE_CUDA, .params = params, .supports = supports, .run = run};
