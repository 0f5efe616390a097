/* What the host passes to the kernels on Hopper's tensor cores. */
#pragma once

#include "kernels/ptx/tensor_map.h"
#include "kernels/tile/pack_args.h"

/* A row of any box that the TMA moves is one line, and a stage is that deep along k. */
enum {
    WGMMA_GROUP_ROWS = 64,      /* of a tile, that one warpgroup sums */
    WGMMA_STAGING_LINES = 2,    /* of shared memory, for each row of a tile on its way out */
    WGMMA_CONTROL_BYTES = 2048, /* of barriers and notes, at the start of shared memory */
    WGMMA_MAX_STAGES = 24,
    WGMMA_PARCEL_BYTES = 1024,    /* 16 x 16 sums, which one block of a cluster sends to another */
    WGMMA_WHOLE_FP8_COLUMNS = 160 /* a wider tile of fp8 is multiplied in two parts */
};

/* What a block does. With one job for each, the grid's x and y count the tiles down and across, and its z the
 * parts of k and the batch. A cluster then sums either all of its tile's k, or a part that a second kernel
 * adds. Otherwise the grid is persistent, and its blocks take jobs of both kinds in turn. */
typedef enum { WGMMA_ONE_TILE, WGMMA_ONE_PART, WGMMA_MANY_JOBS } WgmmaJobs;

/* What a kernel learns only when it is launched. It is all that a block
 * needs for its first load, and it fits in one line of the constant cache, where each miss delays that. */
typedef struct {
    uint32_t stages;
    uint32_t a_lines, b_lines; /* of a stage: fewer than the tile's if the matrix ends sooner */
    uint32_t stage_sixteens;   /* its bytes over 16, as a descriptor counts */
    uint32_t rows;             /* of a block's tile: a lone warpgroup may have fewer than it sums */
    /* The TMA can be slow to fill in zeros. So a tile that would hang over an edge
     * starts no later than here, and overlaps its neighbour. */
    int32_t last_row, last_column;
    int32_t k;
    uint32_t parts; /* with one job for each: the blocks of a tile, which sum `part_depth` of k apiece */
    int32_t part_depth;
    uint8_t producers;         /* 1 or 2, and no more than the stages */
    uint8_t lead;              /* steps by which the first warpgroup finishes ahead; fewer than the stages */
    bool keeps_b;              /* the ring holds all of k, so b stays in it from one tile to the one below */
    bool a_repeats, b_repeats; /* one matrix serves the whole batch */
    bool batched, early;
} WgmmaSetup;

/* The first lines of an operand that the blocks with one part of k will load: `count` in all, and 2^shift
 * from each row. */
typedef struct {
    const char *data;
    int64_t pitch, row_bytes;
    int64_t part_bytes; /* from one part of k to the next */
    uint32_t count, shift;
} WgmmaPrefetch;

/* When the scales of fp8 are applied: to the totals if they do not vary along k, and else to each stage's
 * products, with one factor for a block of 128 columns or one for each column. */
typedef enum { WGMMA_SCALES_TOTALS, WGMMA_SCALES_STAGES, WGMMA_SCALES_COLUMNS } WgmmaScaling;

/* How results leave: in aligned rows, in aligned columns, or element by element. */
typedef enum { WGMMA_OUT_ROWS, WGMMA_OUT_COLUMNS, WGMMA_OUT_ELEMENTS } WgmmaOutput;

typedef struct {
    TensorMap a, b, c; /* of the packed copies, if there are any; c only if the TMA can write it */
    WgmmaSetup setup;
    WgmmaPrefetch prefetches[2];
    ScheduledGemmArgs work; /* with the operands as they were given. A tile is a whole cluster's. */
    FinishArgs finish;
    bool streams_c; /* c is too large to stay in L2, and should not push a and b out */
} WgmmaArgs;
