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

typedef struct {
    Status (*supports)(const GemmProblem *problem, const int *params, const DeviceInfo *device);
    Status (*run)(Context *context, const GemmProblem *problem);
} Family;

static const Family fma_family = {gemm_fma_supports, gemm_fma_run};
static const Family mma_family = {gemm_mma_supports, gemm_mma_run};
static const Family wgmma_family = {gemm_wgmma_supports, gemm_wgmma_run};

static bool asks_for_a_kernel(const int *params) {
    for (int i = TUNED_BM; i <= TUNED_CLUSTER_N; i++)
        if (params[i]) return true;
    return false;
}

/* The families that may take the problem, best first and ending with NULL. Where splitting does not pay,
 * summing in f64 is about as fast as plain f32, and errs less. */
static const Family *const *families_for(const GemmProblem *problem, const int *params,
                                         const DeviceInfo *device) {
    static const Family *const fma_only[] = {&fma_family, NULL}, *const mma_only[] = {&mma_family, NULL};
    static const Family *const wgmma_only[] = {&wgmma_family, NULL};
    static const Family *const tf32[] = {&wgmma_family, &fma_family, NULL};
    static const Family *const split[] = {&wgmma_family, &mma_family, NULL};
    if (problem->a.dtype == DTYPE_F64) return mma_only;
    if (problem->a.dtype != DTYPE_F32) return wgmma_only;
    if (problem->options.precision == PRECISION_IEEE || device->compute != 90) return fma_only;
    bool pays = asks_for_a_kernel(params) || gemm_wgmma_pays(problem);
    if (problem->options.precision == PRECISION_TF32) return pays ? tf32 : fma_only;
    return pays ? split : mma_only;
}

/* Left to itself tuned takes everything. Parameters ask for a particular kernel, which may refuse. */
static Status supports(const void *data, const int *params, const DeviceInfo *device) {
    if (!asks_for_a_kernel(params)) return STATUS_OK;
    GemmProblem problem = gemm_by_rows(data);
    const Family *family = *families_for(&problem, params, device);
    if (family != &wgmma_family && (params[TUNED_CLUSTER_M] > 1 || params[TUNED_CLUSTER_N] > 1))
        return fail(STATUS_UNSUPPORTED, "tuned has no clusters for this dtype and precision");
    return family->supports(&problem, params, device);
}

/* A family that finds no memory for its workspace has launched nothing, and the next one needs less. */
static Status run(Context *context, const void *data) {
    const DeviceInfo *device = &context->device->info;
    GemmProblem problem = gemm_by_rows(data);
    for (const Family *const *family = families_for(&problem, context->params, device); *family; family++) {
        if ((*family)->supports(&problem, context->params, device) != STATUS_OK) continue;
        Status status = (*family)->run(context, &problem);
        if (status != STATUS_NO_MEMORY) return status;
    }
    return run_portable(context, &problem);
}

static const Param params[] = {
    [TUNED_BM] = {"bm", 0, 0, 1024},
    [TUNED_BN] = {"bn", 0, 0, 1024},
    [TUNED_SPLITS] = {"splits", 0, 0, 1024},
    [TUNED_CLUSTER_M] = {"cluster_m", 0, 0, 2},
    [TUNED_CLUSTER_N] = {"cluster_n", 0, 0, 2},
    {0},
};

const Impl gemm_tuned = {
    .name = "tuned", .devices = DEVICE_CUDA, .params = params, .supports = supports, .run = run};
