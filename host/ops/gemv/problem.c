#include "ops/gemv/problem.h"

#include <inttypes.h>
#include <limits.h>

GemvArgs gemv_args(const GemvProblem *problem) {
    return (GemvArgs){
        .a = tensor_data(&problem->a),
        .x = tensor_data(&problem->x),
        .y = tensor_data(&problem->out),
        .m = problem->m,
        .n = problem->n,
        .row_stride = problem->a.strides[GEMV_ROW],
        .column_stride = problem->a.strides[GEMV_COLUMN],
        .x_stride = problem->x.strides[0],
        .y_stride = problem->out.strides[0],
        .alpha = problem->alpha,
        .beta = problem->beta,
    };
}

static Status check_increment(const Tensor *vector, const char *name) {
    if (vector->strides[0] >= 1 && vector->strides[0] <= INT_MAX) return STATUS_OK;
    return fail(STATUS_UNSUPPORTED,
                "BLAS needs a vector's stride to be from 1 to 2^31 - 1, and %s has %" PRId64, name,
                vector->strides[0]);
}

Status gemv_blas_layout(const GemvProblem *problem, BlasLayout *layout) {
    TRY(check_increment(&problem->x, "x"));
    TRY(check_increment(&problem->out, "out"));
    return blas_layout(&problem->a, "a", layout);
}

Status gemv_blas_supports(const void *problem, const int *params, const DeviceInfo *device) {
    BlasLayout layout;
    return gemv_blas_layout(problem, &layout);
}
