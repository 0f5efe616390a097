/* The families of kernels among which `tuned` chooses. */
#pragma once

#include "ops/gemm/problem.h"

/* tuned's parameters. Each overrides the model's choice, unless it is 0. */
enum { TUNED_BM, TUNED_BN, TUNED_SPLITS };

/* f32 on FMAs. STATUS_UNSUPPORTED, and why, unless the family has a kernel for the problem and parameters.
 * The problem has been through gemm_by_rows. */
Status gemm_fma_supports(const GemmProblem *problem, const int *params, const DeviceInfo *device);
Status gemm_fma_run(Context *context, const GemmProblem *problem);
