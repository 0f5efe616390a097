/* The families of kernels among which `tuned` chooses. */
#pragma once

#include "ops/gemm/problem.h"

/* tuned's parameters. Each overrides the model's choice, unless it is 0. */
enum { TUNED_BM, TUNED_BN, TUNED_SPLITS, TUNED_CLUSTER_M, TUNED_CLUSTER_N };

/* f32 on FMAs. STATUS_UNSUPPORTED, and why, unless the family has a kernel for the problem and parameters.
 * The problem has been through gemm_by_rows. */
Status gemm_fma_supports(const GemmProblem *problem, const int *params, const DeviceInfo *device);
Status gemm_fma_run(Context *context, const GemmProblem *problem);

/* f16, bf16, i8, and f32 with precision "split" or "tf32", on Hopper's tensor cores. Running fails with
 * STATUS_NO_MEMORY, before any launch, if operands need packed copies and there is no room. */
Status gemm_wgmma_supports(const GemmProblem *problem, const int *params, const DeviceInfo *device);
Status gemm_wgmma_run(Context *context, const GemmProblem *problem);

/* The same, for 16-bit floats, adding an element of `bias` to each row of the sums. It may be NULL. */
Status gemm_wgmma_run_with_bias(Context *context, const GemmProblem *problem, const Tensor *bias);

/* For f32: whether wgmma is quicker than the other families, and with "split" no less accurate than FMAs. */
bool gemm_wgmma_pays(const GemmProblem *problem);

/* f64 on tensor cores, and f32 that is summed in f64 there. */
Status gemm_mma_supports(const GemmProblem *problem, const int *params, const DeviceInfo *device);
Status gemm_mma_run(Context *context, const GemmProblem *problem);
