/* Chooses among the tile sizes of a main loop, for gemm and for convolution. */
#pragma once

#include "ops/gemm/schedule.h"

/* The first six are the arguments of the kernel's tile type. */
typedef struct {
    int bm, bn, bk, tm, tn, stages;
    int resident; /* blocks that must fit on a multiprocessor */
    /* The share of a multiprocessor's peak rate that many blocks reach, and that one does. */
    double busy, alone;
} TileShape;

typedef struct {
    const char *type; /* "MmaTile" */
    DType dtype;      /* of the sums, and the widest of an operand */
    const TileShape *shapes;
    int count;
    int64_t (*stage_elements)(const TileShape *shape);
    int overhead; /* a block's start and end, as a depth of k; 0 for one that shrinks with `resident` */
} TileSet;

/* For the tiles of kernels/gemm/fma and kernels/gemm/mma. */
int64_t fma_stage_elements(const TileShape *shape);
int64_t mma_stage_elements(const TileShape *shape);

typedef struct {
    char arguments[64]; /* the first two of the kernel's template: the tile's type, and `resident` */
    TileCost cost;
    GemmSchedule schedule;
    Geometry geometry;
} TilePlan;

/* These read only the sizes of `problem`. `params` are tuned's: see tuned.h. */
Status tiles_support(const TileSet *set, const GemmProblem *problem, const int *params,
                     const DeviceInfo *device);

/* Picks the tile and the schedule that the model finds quickest, and gets the workspace for them. */
Status tiles_plan(Context *context, const TileSet *set, const GemmProblem *problem, TilePlan *plan);
