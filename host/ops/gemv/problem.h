/* What gemv's implementations are given, and what they share. */
#pragma once

#include "kernels/gemv/args.h"
#include "ops/blas.h"
#include "ops/gemv/gemv.h"
#include "ops/launch.h"

/* The dimensions of a problem's matrix. */
enum { GEMV_ROW, GEMV_COLUMN };

/* `a` is m x n, `x` has n elements and `out` has m. Neither size is 0, except that the reference also gets
 * n = 0. A dimension of size 1 has stride 1. */
typedef struct {
    Tensor a, x, out;
    int64_t m, n;
    double alpha, beta;
} GemvProblem;

extern const Impl gemv_cpu_reference, gemv_openblas;
extern const Impl gemv_cuda_reference, gemv_cublas, gemv_tuned;
extern const Impl gemv_naive, gemv_coalesced, gemv_constant, gemv_shared;

GemvArgs gemv_args(const GemvProblem *problem);

/* The layout of `a` for cuBLAS or OpenBLAS. STATUS_UNSUPPORTED if an operand would need a copy first. */
Status gemv_blas_layout(const GemvProblem *problem, BlasLayout *layout);

/* The `supports` of an implementation that takes whatever gemv_blas_layout does. */
Status gemv_blas_supports(const void *problem, const int *params, const DeviceInfo *device);
