/* Thrust's minstd_rand, an engine for each element. Its kernels come ready built, from nvcc. */
#include "kernels/random/thrust.h"

#include "core/embedded.h"
#include "core/util.h"
#include "cuda/kernel.h"
#include "ops/random/problem.h"

#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 256 };

static const int64_t ENGINE_PERIOD = 2147483646; /* also the number of values that it gives */

/* A kernel belongs to one device, and lives as long as the process. */
typedef struct Loaded {
    Kernel kernel;
    DType dtype;
    char name[16];
    struct Loaded *next;
} Loaded;

static Status find_kernel(Device *device, DType dtype, Kernel **kernel) {
    static Loaded *all;
    Loaded *entry = all;
    while (entry && (entry->kernel.device != device || entry->dtype != dtype))
        entry = entry->next;
    if (!entry) {
        const EmbeddedFile *module = embedded_find("kernels/random/thrust.fatbin");
        if (!module)
            return fail(STATUS_UNAVAILABLE, "thrust is not available: gpulua was built without nvcc");
        entry = malloc(sizeof *entry);
        if (!entry) return out_of_host_memory();
        Binary binary = {.image = (char *)module->data, .image_size = module->size, .symbol = entry->name};
        *entry = (Loaded){{.name = entry->name, .binary = binary, .device = device}, dtype, .next = all};
        snprintf(entry->name, sizeof entry->name, "thrust_%s", dtype_name(dtype));
        all = entry;
    }
    *kernel = &entry->kernel;
    return STATUS_OK;
}

static Status supports(const void *opaque, const int *params, const DeviceInfo *device) {
    const RandomProblem *problem = opaque;
    if (problem->distribution == DRAW_BITS || problem->params.span >= (uint64_t)ENGINE_PERIOD)
        return fail(STATUS_UNSUPPORTED, "minstd_rand gives only 2^31 - 2 different values");
    if (tensor_count(&problem->out) > ENGINE_PERIOD)
        return fail(STATUS_UNSUPPORTED, "minstd_rand repeats itself after 2^31 - 2 elements");
    return STATUS_OK;
}

static Status run(Context *context, const void *opaque) {
    const RandomProblem *problem = opaque;
    Kernel *kernel = NULL;
    TRY(find_kernel(context->device, problem->out.dtype, &kernel));
    ThrustArgs args = {random_args(problem), problem->distribution, 0};
    /* Each draw seeds afresh, from the generator's stream. Skipping to the generator's position instead would
     * make the baseline slower with every call. */
    args.engine_seed = philox_block(&args.draw.key, args.draw.first_block).words[0];
    Geometry geometry = {.grid = {ceil_div(args.draw.count, THREADS)}, .block = {THREADS}};
    return kernel_launch(kernel, geometry, (void *[]){&args});
}

const Impl random_thrust = {
    .name = "thrust", .devices = DEVICE_CUDA, .vendor = true, .supports = supports, .run = run};
