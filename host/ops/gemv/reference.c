/* The plainest gemv on each device: any dtype and strides, summed in order in f64. */
#include "core/util.h"
#include "ops/gemv/problem.h"

enum { THREADS = 64 };

static Status run_on_cpu(Context *context, const void *data) {
    const GemvProblem *problem = data;
    GemvArgs args = gemv_args(problem);
    DType dtype = problem->a.dtype;
    for (int64_t row = 0; row < args.m; row++) {
        double sum = 0;
        for (int64_t column = 0; column < args.n; column++)
            sum += element_get(dtype, args.a, row * args.row_stride + column * args.column_stride) *
                   element_get(dtype, args.x, column * args.x_stride);
        double old = args.beta == 0 ? 0 : element_get(dtype, args.y, row * args.y_stride);
        element_set(dtype, args.y, row * args.y_stride, args.alpha * sum + args.beta * old);
    }
    return STATUS_OK;
}

static Status run_on_cuda(Context *context, const void *data) {
    const GemvProblem *problem = data;
    GemvArgs args = gemv_args(problem);
    Geometry geometry = {.grid = {ceil_div(args.m, THREADS)}, .block = {THREADS}};
    return launch(context, "gemv/reference.cu", geometry, &args, "reference<%s>",
                  dtype_name(problem->a.dtype));
}

const Impl gemv_cpu_reference = {.name = "reference", .devices = DEVICE_CPU, .run = run_on_cpu};
const Impl gemv_cuda_reference = {.name = "reference", .devices = DEVICE_CUDA, .run = run_on_cuda};
