/* The choice of a kernel on Hopper's tensor cores, for gemm and for convolution. */
#pragma once

#include "kernels/tile/wgmma/args.h"
#include "ops/tile/dispatch.h"
#include "ops/tile/schedule.h"

/* What each 128-byte fetch of the TMA lies across: lines of the cache, or its 32-byte sectors too. */
typedef enum { STRADDLES_NOTHING, STRADDLES_LINES, STRADDLES_SECTORS } Straddle;

/* What the choice of a kernel depends on. */
typedef struct {
    int64_t batch, m, n, k;
    int in_bytes, out_bytes; /* of an element */
    bool split;              /* precision "split" */
    bool fp8;
    WgmmaScaling scaling;
    bool a_k_major, b_k_major;
    bool gathered;   /* a convolution's, whose producer takes windows of x */
    bool overwrites; /* plain sums replace c, so an output may be written twice */
    bool early;      /* the launch overlaps another kernel, so blocks land wherever there is room */
    Straddle a_straddles, b_straddles;
    int64_t dram_bytes; /* that must move at the least; 0 if that is no limit */
} WgmmaShape;

/* An instance of WgmmaTile in kernels/tile/wgmma/tile.cuh, and its launch. */
typedef struct {
    int bm, bn, cluster_m, cluster_n, cluster_k;
    WgmmaJobs jobs;
    TileCost cluster_tile; /* its sizes alone, for the functions of schedule.h */
    GemmSchedule schedule; /* with no `partials` yet */
    int wave;              /* the clusters that can run at once */
    WgmmaSetup setup;
    Geometry geometry;
    double nanoseconds;
} WgmmaPlan;

/* STATUS_UNSUPPORTED, and why, unless tuned's parameters allow a plan. */
Status wgmma_plan_exists(const WgmmaShape *shape, const int *params);

/* The quickest of those plans. */
WgmmaPlan wgmma_plan(const WgmmaShape *shape, const int *params, const DeviceInfo *device);

/* Takes workspace for the plan's split tiles, or if there is none splits nothing. */
Status wgmma_prepare(Context *context, const WgmmaShape *shape, WgmmaPlan *plan);

/* The plan's WgmmaTile, as the kernels spell it. */
typedef struct {
    char text[96];
} WgmmaTileName;
WgmmaTileName wgmma_tile_name(const WgmmaShape *shape, const WgmmaPlan *plan);

/* The steps of a plan. The first fills in its setup and geometry, and the second estimates its nanoseconds.
 */
void wgmma_lay_out(const WgmmaShape *shape, const DeviceInfo *device, WgmmaPlan *plan);
double wgmma_estimate(const WgmmaShape *shape, const WgmmaPlan *plan);
