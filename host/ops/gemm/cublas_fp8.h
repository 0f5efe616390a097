/* What cuBLASLt asks of fp8 operands and their scales. */
#pragma once

#include "ops/gemm/cublas_call.h"
#include "ops/gemm/vendor.h"

typedef struct {
    CublasScaling a, b;
} CublasScalings;

CublasScalings cublas_scalings(const GemmProblem *problem);

/* STATUS_UNSUPPORTED, and why, if it cannot take the operands or the scales as they lie. */
Status cublas_fp8_supports(const VendorGemm *gemm, const DeviceInfo *device);
