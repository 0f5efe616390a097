/* The families of kernels among which `tuned` chooses. `data` is a GemmProblem from gemm_by_rows. */
#pragma once

#include "ops/gemm/problem.h"
#include "ops/tile/tiles.h"

/* f32 on FMAs. */
Status gemm_fma_supports(const void *data, const int *params, const DeviceInfo *device);
Status gemm_fma_run(Context *context, const void *data);

/* f64 on tensor cores, and f32 that is summed in f64 there. */
Status gemm_dmma_supports(const void *data, const int *params, const DeviceInfo *device);
Status gemm_dmma_run(Context *context, const void *data);

/* f16, bf16, i8, fp8, and f32 with precision "split" or "tf32", on mma.sync and on Hopper's wgmma. */
Status gemm_mma_supports(const void *data, const int *params, const DeviceInfo *device);
Status gemm_mma_run(Context *context, const void *data);
Status gemm_wgmma_supports(const void *data, const int *params, const DeviceInfo *device);
Status gemm_wgmma_run(Context *context, const void *data);

/* Whether each of those would have to pack an operand first. */
bool gemm_mma_packs(const GemmProblem *problem);
bool gemm_wgmma_packs(const GemmProblem *problem);

/* The smallest such products of f16, bf16, i8 and TF32, read in place on mma.sync. */
Status gemm_small_supports(const void *data, const int *params, const DeviceInfo *device);
Status gemm_small_run(Context *context, const void *data);

/* Precision "split": for f32 on each of those two, and for f64 on i8 gemms. */
Status gemm_split_mma_run(Context *context, const void *data);
Status gemm_split_wgmma_run(Context *context, const void *data);
Status gemm_split_f64_supports(const void *data, const int *params, const DeviceInfo *device);
Status gemm_split_f64_run(Context *context, const void *data);

/* The loader in kernels/tile/fma or dmma for an operand whose k runs along `depth`, or NULL. */
const char *gemm_fma_loader(const Tensor *operand, int depth);
const char *gemm_dmma_loader(const Tensor *operand, int depth);

extern TileSet gemm_fma_tiles, gemm_dmma_tiles, gemm_mma_tiles, gemm_split_tiles, gemm_fp8_tiles;

static inline TileRequest gemm_tile_request(const GemmProblem *problem, const TileSet *set, DType factor,
                                            DType sum) {
    return (TileRequest){set, problem->batch, problem->m, problem->n, problem->k, factor, sum};
}

/* Whether `auto` should prefer tuned to cuBLAS. */
bool gemm_tuned_leads(const GemmProblem *problem, const DeviceInfo *device);
