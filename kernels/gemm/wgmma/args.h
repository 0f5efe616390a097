/* What the host passes to the tensor-core gemm and to the kernels that prepare its operands. */
#pragma once

#include "kernels/gemm/args.h"
#include "kernels/ptx/tensor_map.h"

enum {
    WGMMA_LINE_BYTES = 128,  /* a row of any box that the TMA moves; a stage is this deep along k */
    WGMMA_PANEL_LINES = 64,  /* in a square of 16-bit elements that is one line wide */
    WGMMA_GROUP_ROWS = 64,   /* of a tile, that one warpgroup sums */
    WGMMA_WARP_ROWS = 16,    /* and one warp */
    WGMMA_STAGING_LINES = 2, /* of shared memory, for each row of a tile on its way out */
    WGMMA_BARRIER_BYTES = 16 /* for each stage */
};

/* The magnitudes in a row of a or a column of b, as the bits of floats. Both fields start at 0 and grow. */
typedef struct __attribute__((aligned(8))) {
    uint32_t largest;
    uint32_t negated_smallest; /* 2^32 minus the smallest that is not zero */
} Magnitudes;

/* An operand, seen as `rows` rows of `depth` elements, and where its packed copy goes. */
typedef struct {
    GemmOperand from;
    void *to;               /* [batch][rows][pitch] */
    Magnitudes *magnitudes; /* for precision "split": [batch][rows] */
    int64_t rows, depth, pitch;
    uint32_t tiles; /* in the whole batch; 0 if this operand needs no packing */
} PackJob;

typedef struct {
    PackJob a, b;
} PackArgs;

enum { PACK_THREADS = 256, PACK_ROWS = 64 };

/* The elements along k in a tile that one block packs. */
#define PACK_DEPTH(element_bytes) ((element_bytes) == 4 ? 64 : 128)

typedef struct {
    TensorMap a, b, c;      /* of the packed copies, if there are any; c only if the TMA can write it */
    ScheduledGemmArgs work; /* with the operands as they were given. A tile is a whole cluster's. */
    const Magnitudes *a_rows, *b_columns;
    const void *bias; /* of c's dtype, one for each row: for a convolution that is a gemm */
    int64_t bias_stride;
    bool streams_c; /* c is too large to stay in L2, and should not push a and b out */
} WgmmaArgs;
