#include "ops/gemm/vendor.h"

Status vendor_gemm(const GemmProblem *problem, VendorGemm *gemm) {
    gemm->problem = gemm_by_rows(problem);
    bool turned = problem->out.strides[GEMM_COLUMN] != gemm->problem.out.strides[GEMM_COLUMN];
    TRY(blas_layout(&gemm->problem.a, turned ? "b" : "a", &gemm->a));
    TRY(blas_layout(&gemm->problem.b, turned ? "a" : "b", &gemm->b));
    return blas_layout(&gemm->problem.out, "out", &gemm->out);
}
