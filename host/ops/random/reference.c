/* An element at a time, each from a block of its own. */
#include "kernels/random/reference.h"

#include "core/util.h"
#include "ops/launch.h"
#include "ops/random/problem.h"

static Status run_cpu(Context *context, const void *opaque) {
    const RandomProblem *problem = opaque;
    DrawArgs args = random_args(problem);
    DType dtype = problem->out.dtype;
    for (int64_t index = 0; index < args.count; index++) {
        Value value = {.u = reference_sample(problem->distribution, problem->width, &args, index).integer};
        if (!draws_reals(problem->distribution)) values_cast(&value, DTYPE_I64, dtype, 1);
        char *element = (char *)args.out + layout_offset(&args.layout, index) * dtype_size(dtype);
        values_store(&value, dtype, element, 1, 1);
    }
    return STATUS_OK;
}

static Status run_cuda(Context *context, const void *problem) {
    enum { THREADS = 256 };
    DrawArgs args = random_args(problem);
    Geometry geometry = {.grid = {ceil_div(args.count, THREADS)}, .block = {THREADS}};
    return launch(context, "random/reference.cu", geometry, &args, "reference<%s>",
                  random_text(problem).text);
}

const Impl random_reference_cpu = {.name = "reference", .devices = DEVICE_CPU, .run = run_cpu};
const Impl random_reference_cuda = {.name = "reference", .devices = DEVICE_CUDA, .run = run_cuda};
