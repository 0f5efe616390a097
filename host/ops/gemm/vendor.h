/* A gemm in the terms that cuBLAS and OpenBLAS share. */
#pragma once

#include "ops/blas.h"
#include "ops/gemm/problem.h"

typedef struct {
    GemmProblem problem; /* turned, if need be, so that `out` is stored by rows */
    BlasLayout a, b, out;
} VendorGemm;

/* STATUS_UNSUPPORTED if an operand would have to be copied first. */
Status vendor_gemm(const GemmProblem *problem, VendorGemm *gemm);
