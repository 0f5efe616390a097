/* What the host passes to small_gemm. */
#pragma once

#include "kernels/tile/args.h"

enum {
    SMALL_SIDE = 32,       /* of a block's tile */
    SMALL_LANE_ROWS = 4,   /* of each operand, that a lane loads */
    SMALL_STEP_BYTES = 64, /* of k: a chunk for each of four lanes */
};

/* The rows of a, or the columns of b. Within a matrix, 32 bits count the elements. */
typedef struct {
    const void *data;
    int64_t batch_stride;
    int32_t rows;
    uint32_t pitch; /* the stride that is not 1 */
} SmallOperand;

typedef struct {
    SmallOperand a, b;
    int32_t k;
    GemmArgs gemm; /* for the store */
} SmallArgs;
