/* The baseline on the CPU. */
#include "cpu/openblas.h"
#include "ops/gemv/problem.h"

static Status supports(const void *data, const int *params, const DeviceInfo *device) {
    const GemvProblem *problem = data;
    if (problem->a.dtype != DTYPE_F32 && problem->a.dtype != DTYPE_F64)
        return fail(STATUS_UNSUPPORTED, "OpenBLAS takes only f32 and f64, got %s",
                    dtype_name(problem->a.dtype));
    return gemv_blas_supports(problem, params, device);
}

static Status run(Context *context, const void *data) {
    const GemvProblem *problem = data;
    BlasLayout a;
    TRY(gemv_blas_layout(problem, &a));
    TRY(openblas_open());
    GemvArgs args = gemv_args(problem);
    int order = a.by_columns ? CBLAS_COLUMN_MAJOR : CBLAS_ROW_MAJOR;
    int m = (int)args.m, n = (int)args.n, x_stride = (int)args.x_stride, y_stride = (int)args.y_stride;
    if (problem->a.dtype == DTYPE_F32)
        openblas.cblas_sgemv(order, CBLAS_NO_TRANSPOSE, m, n, (float)args.alpha, args.a, a.leading, args.x,
                             x_stride, (float)args.beta, args.y, y_stride);
    else
        openblas.cblas_dgemv(order, CBLAS_NO_TRANSPOSE, m, n, args.alpha, args.a, a.leading, args.x, x_stride,
                             args.beta, args.y, y_stride);
    return STATUS_OK;
}

const Impl gemv_openblas = {.name = "openblas",
                            .devices = DEVICE_CPU,
                            .vendor = true,
                            .open = openblas_open,
                            .supports = supports,
                            .run = run};
