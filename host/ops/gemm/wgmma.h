/* The parts of tuned's gemm on Hopper's tensor cores: the choice of a kernel, and its operands. */
#pragma once

#include "kernels/gemm/wgmma/args.h"
#include "ops/gemm/schedule.h"

/* What each 128-byte fetch of the TMA lies across: lines of the cache, or its 32-byte sectors too. */
typedef enum { STRADDLES_NOTHING, STRADDLES_LINES, STRADDLES_SECTORS } Straddle;

/* That, for a view whose dimension `rows` leads from one fetch to the next. */
Straddle wgmma_straddles(const Tensor *view, int rows);

/* What the choice of a kernel depends on. */
typedef struct {
    int64_t batch, m, n, k;
    int in_bytes, out_bytes; /* of an element */
    bool split;              /* precision "split" */
    bool b_k_major;
    bool early; /* the launch overlaps another kernel, so blocks land wherever there is room */
    Straddle a_straddles, b_straddles;
    int64_t dram_bytes; /* that must move at the least; 0 if that is no limit */
} WgmmaShape;

/* An instance of WgmmaTile in kernels/gemm/wgmma/tile.cuh, and its launch. */
typedef struct {
    int bm, bn, stages, cluster_m, cluster_n;
    TileCost cluster_tile; /* its sizes alone, for the functions of schedule.h */
    GemmSchedule schedule; /* with no `partials` yet */
    Geometry geometry;
    double nanoseconds;
} WgmmaPlan;

/* STATUS_UNSUPPORTED, and why, unless tuned's parameters allow a plan. */
Status wgmma_plan_exists(const WgmmaShape *shape, const int *params);

/* The quickest of those plans. */
WgmmaPlan wgmma_plan(const WgmmaShape *shape, const int *params, const DeviceInfo *device);

/* Whether the TMA can address a batch of matrices by their rows. */
bool wgmma_addressable(const Tensor *matrices);

/* Whether the epilogue can write such a batch through the TMA. */
bool wgmma_writable(const Tensor *out);

/* A map of the batch whose boxes are this many rows of one line. */
Status wgmma_map_lines(const Tensor *matrices, int lines, TensorMap *map);

/* a, or the transpose of b, as the TMA reads it: batch x rows x depth if `k_major`, and else batch x depth x
 * rows. A batch that repeats one matrix has a size of 1. */
typedef struct {
    Tensor view;
    bool k_major;
} WgmmaOperand;

typedef struct {
    WgmmaOperand a, b;
    PackArgs jobs;
    Tensor magnitudes; /* of both jobs, if they split */
} WgmmaOperands;

/* Takes workspace for those operands that cannot be read where they are. */
Status wgmma_reserve_operands(Context *context, const GemmProblem *problem, WgmmaOperands *operands);

/* Fills that workspace. */
Status wgmma_pack_operands(const Context *context, const GemmProblem *problem, const WgmmaOperands *operands);
