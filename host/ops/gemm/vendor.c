#include "ops/gemm/vendor.h"

Status vendor_gemm(const GemmProblem *problem, VendorGemm *gemm) {
    gemm->problem = gemm_by_rows(problem);
    bool turned = problem->out.strides[GEMM_COLUMN] != gemm->problem.out.strides[GEMM_COLUMN];
    TRY(blas_layout(&gemm->problem.a, turned ? "b" : "a", &gemm->a));
    TRY(blas_layout(&gemm->problem.b, turned ? "a" : "b", &gemm->b));
    /* A single column can be called either layout, and fp8 needs the one along k. */
    const Tensor *b = &gemm->problem.b;
    if (dtype_is_fp8(b->dtype) && gemm->problem.n == 1 && b->strides[GEMM_ROW] == 1)
        gemm->b = (BlasLayout){.by_columns = true, .leading = (int)gemm->problem.k};
    return blas_layout(&gemm->problem.out, "out", &gemm->out);
}

uint32_t vendor_alignment(const Tensor *tensor) {
    uint64_t multiples = (uintptr_t)tensor_data(tensor) |
                         tensor->strides[GEMM_BATCH] * dtype_size(tensor->dtype) | VENDOR_MAX_ALIGNMENT;
    return multiples & -multiples;
}

bool vendor_is_aligned(const Tensor *tensor, BlasLayout layout, int bytes) {
    return (vendor_alignment(tensor) | layout.leading * dtype_size(tensor->dtype)) % bytes == 0;
}
