/* Gives each problem to the fastest of our kernels that takes it. */
#include "ops/gemm/tuned.h"

#include <stdio.h>

/* The ladder's thread_tile takes any dtypes, scales and strides on any GPU. */
static Status run_portable(Context *context, const void *data) {
    const GemmProblem *problem = data;
    enum { SIDE = 64, BK = 16, THREAD_SIDE = 4, THREADS_A_SIDE = SIDE / THREAD_SIDE };
    DType out = problem->out.dtype, sum = dtype_of_sums(problem->a.dtype);
    GemmTiledKernel kernel = {.file = "gemm/thread_tile.cu", .bm = SIDE, .bn = SIDE};
    kernel.geometry = (Geometry){.block = {(int64_t)THREADS_A_SIDE * THREADS_A_SIDE},
                                 .shared_bytes = dtype_size(sum) * 2 * SIDE * BK};
    snprintf(kernel.name, sizeof kernel.name, "thread_tile<%d, %d, %d, %d, %d, %s, %s, %s>", SIDE, SIDE, BK,
             THREAD_SIDE, THREAD_SIDE, gemm_elements(problem), dtype_name(out), dtype_name(sum));
    return gemm_launch_tiles(context, problem, &kernel);
}

static bool is_tf32(const void *problem) {
    return ((const GemmProblem *)problem)->options.precision == PRECISION_TF32;
}

#define TILED(name) .has_tiles = true, .supports = gemm_##name##_supports, .run = gemm_##name##_run
#define SPLIT(name) .has_tiles = true, .supports = gemm_##name##_supports, .run = gemm_split_##name##_run

/* Where splitting does not pay, summing in f64 can be about as fast as plain f32, and errs less. */
static const Family *const families[] = {
    &(Family){.takes = OF_SPLIT, .needs = CAN_WGMMA, SPLIT(wgmma)},
    &(Family){.takes = OF_SPLIT, .needs = CAN_WIDE_MMA, SPLIT(mma)},
    &(Family){.takes = OF_SPLIT_F64, TILED(split_f64)},
    &(Family){.takes = OF_NARROW & ~OF_SPLIT,
              .needs = CAN_WIDE_MMA,
              .supports = gemm_small_supports,
              .run = gemm_small_run},
    &(Family){.takes = (OF_NARROW & ~OF_SPLIT) | OF_FP8, .needs = CAN_WGMMA, TILED(wgmma)},
    &(Family){.takes = OF_F16 | OF_I8, TILED(mma)},
    &(Family){.takes = OF_WIDE_MMA & ~OF_SPLIT, .needs = CAN_WIDE_MMA, TILED(mma), .trails = is_tf32},
    &(Family){.takes = OF_F64 | OF_SPLIT_F64, .needs = CAN_WIDE_MMA, TILED(dmma)},
    &(Family){.takes = OF_FP8, .needs = CAN_FP8_MMA, TILED(mma)},
    &(Family){.takes = OF_SPLIT, .needs = CAN_WIDE_MMA | HAS_FAST_F64, TILED(dmma)},
    &(Family){.takes = OF_F32 | OF_TF32 | OF_SPLIT, .needs = CAN_CP_ASYNC, TILED(fma), .trails = is_tf32},
    &(Family){.takes = OF_ANY, .run = run_portable, .trails = is_tf32},
    NULL,
};

static Dispatch dispatch_of(const GemmProblem *problem) {
    return (Dispatch){families, problem, arithmetic_of(problem->a.dtype, problem->options.precision)};
}

bool gemm_tuned_leads(const GemmProblem *problem, const DeviceInfo *device) {
    GemmProblem by_rows = gemm_by_rows(problem);
    return dispatch_leads(dispatch_of(&by_rows), device);
}

static Status supports(const void *problem, const int *params, const DeviceInfo *device) {
    GemmProblem by_rows = gemm_by_rows(problem);
    return dispatch_supports(dispatch_of(&by_rows), params, device);
}

static Status run(Context *context, const void *problem) {
    GemmProblem by_rows = gemm_by_rows(problem);
    return dispatch_run(dispatch_of(&by_rows), context);
}

static const Param params[] = {
    TUNED_SHARED_PARAMS,
    [TUNED_CLUSTER_M] = {"cluster_m", 0, 0, 2},
    [TUNED_CLUSTER_N] = {"cluster_n", 0, 0, 2},
    [TUNED_CLUSTER_K] = {"cluster_k", 0, 0, 8},
    {0},
};

const Impl gemm_tuned = {
    .name = "tuned", .devices = DEVICE_CUDA, .params = params, .supports = supports, .run = run};
