/* What the host passes to the depthwise kernels. w is dense, and a thread computes a patch of outputs. */
#pragma once

#include "kernels/conv/args.h"
#include "kernels/ptx/tensor_map.h"

enum { DEPTHWISE_THREADS = 128 };

/* So many patches, or in tiles.cu so many tiles of them, cover one sample. */
typedef struct {
    Divisor across, down;
    Divisor filters; /* in channels-last, counts the runs of them that a block takes */
} DepthwiseCounts;

typedef struct {
    ConvArgs conv;
    DepthwiseCounts counts;
} DepthwiseArgs;

typedef struct {
    TensorMap x, out; /* of samples x height x width x channels */
    ConvArgs conv;
    DepthwiseCounts counts;
} DepthwiseTileArgs;

enum { DEPTHWISE_BOX_ALIGNMENT = 128 }; /* bytes, in shared memory */
