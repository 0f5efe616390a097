#include "cuda/context.h"
#include "cuda/kernel.h"

#include <inttypes.h>

enum { MAX_THREADS = 1024, SHARED_WITHOUT_OPT_IN = 48 << 10 };

LaunchObserver *launch_observer;

/* The driver calls every one of these "invalid argument". What a GPU cannot do is unsupported, not wrong. */
static Status check_geometry(const Kernel *kernel, const Geometry *geometry) {
    static const int64_t max_grid[3] = {INT32_MAX, 65535, 65535},
                         max_block[3] = {MAX_THREADS, MAX_THREADS, 64};
    for (int axis = 0; axis < 3; axis++) {
        if (geometry->grid[axis] > max_grid[axis])
            return fail(STATUS_UNSUPPORTED, "%s: the grid's %c is %" PRId64 ", and the limit is %" PRId64,
                        kernel->name, "xyz"[axis], geometry -> grid[axis], max_grid[axis]);
        if (geometry->block[axis] > max_block[axis])
            return fail(STATUS_UNSUPPORTED,
                        "%s: the block's %c is %" PRId64 " threads, and the limit is %" PRId64, kernel->name,
                        "xyz"[axis], geometry -> block[axis], max_block[axis]);
    }
    int64_t threads = geometry->block[0] * geometry->block[1] * geometry->block[2];
    if (threads > MAX_THREADS)
        return fail(STATUS_UNSUPPORTED, "%s: a block has %" PRId64 " threads, and the limit is %d",
                    kernel->name, threads, MAX_THREADS);
    if (geometry->shared_bytes > kernel->device->info.shared_per_block - kernel->binary.shared_bytes)
        return fail(STATUS_UNSUPPORTED,
                    "%s: a block needs %d static and %" PRId64 " dynamic bytes of shared memory, "
                    "and the limit is %d",
                    kernel->name, kernel->binary.shared_bytes, geometry->shared_bytes,
                    kernel->device->info.shared_per_block);
    return STATUS_OK;
}

Status kernel_load(Kernel *kernel) {
    TRY(cuda_enter(kernel->device));
    if (kernel->function) return STATUS_OK;
    CUmodule module = kernel->module;
    CUfunction function = NULL;
    if (!module) TRY(DRIVER(cuModuleLoadData, &module, kernel->binary.image));
    kernel->module = module;
    TRY(DRIVER(cuModuleGetFunction, &function, module, kernel->binary.symbol));
    kernel->function = function;
    kernel->shared_allowed = SHARED_WITHOUT_OPT_IN - kernel->binary.shared_bytes;
    return STATUS_OK;
}

Status kernel_set_global(Kernel *kernel, const char *name, const void *source, int64_t bytes) {
    if (kernel->device->described) return STATUS_OK;
    TRY(kernel_load(kernel));
    CUdeviceptr address = 0;
    size_t size = 0;
    CUresult result = driver.cuModuleGetGlobal(&address, &size, kernel->module, name);
    if (result == CUDA_ERROR_NOT_FOUND)
        return fail(STATUS_INVALID, "the source of %s has no __constant__ or __device__ variable '%s'",
                    kernel->name, name);
    TRY(driver_status(result, "cuModuleGetGlobal"));
    if (bytes > (int64_t)size)
        return fail(STATUS_INVALID, "'%s' holds %zu bytes, and the value has %" PRId64, name, size, bytes);
    return bytes > 0 ? cuda_copy(kernel->device, pointer_of(address), source, bytes, false) : STATUS_OK;
}

static CUresult launch_with_attributes(const Kernel *kernel, const Geometry *g, void **arguments) {
    CUlaunchAttribute attributes[2] = {
        {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = g->cooperative},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
         .value.clusterDim = {g->cluster[0], g->cluster[1], g->cluster[2]}}};
    bool clustered = g->cluster[0] * g->cluster[1] * g->cluster[2] > 1;
    CUlaunchConfig config = {g->grid[0],  g->grid[1],   g->grid[2],      g->block[0],
                             g->block[1], g->block[2],  g->shared_bytes, stream_of(kernel->device),
                             attributes,  1 + clustered};
    return driver.cuLaunchKernelEx(&config, kernel->function, arguments, NULL);
}

static Status queue(Kernel *kernel, const Geometry *g, void **arguments) {
    TRY(kernel_load(kernel));
    if (g->shared_bytes > kernel->shared_allowed) {
        TRY(DRIVER(cuFuncSetAttribute, kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                   (int)g->shared_bytes));
        kernel->shared_allowed = g->shared_bytes;
    }
    CUresult result = g->cooperative || g->cluster[0] > 1 || g->cluster[1] > 1 || g->cluster[2] > 1
                          ? launch_with_attributes(kernel, g, arguments)
                          : driver.cuLaunchKernel(kernel->function, g->grid[0], g->grid[1], g->grid[2],
                                                  g->block[0], g->block[1], g->block[2], g->shared_bytes,
                                                  stream_of(kernel->device), arguments, NULL);
    if (result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
        return fail(STATUS_UNSUPPORTED, "%s: %" PRId64 " threads of %d registers each do not fit in an SM",
                    kernel->name, g->block[0] * g->block[1] * g->block[2], kernel->binary.registers);
    return driver_status(result, kernel->name);
}

Status kernel_launch(Kernel *kernel, Geometry geometry, void **arguments) {
    for (int axis = 0; axis < 3; axis++) {
        if (geometry.grid[axis] == 0) geometry.grid[axis] = 1;
        if (geometry.block[axis] == 0) geometry.block[axis] = 1;
        if (geometry.cluster[axis] == 0) geometry.cluster[axis] = 1;
    }
    TRY(check_geometry(kernel, &geometry));
    for (LaunchObserver *observer = launch_observer; observer; observer = observer->outer)
        TRY(observer->notice(observer, kernel, &geometry));
    return kernel->device->described ? STATUS_OK : queue(kernel, &geometry, arguments);
}
