#pragma once

#include "kernels/portable.h"

enum { MAP_THREADS = 256, MAP_OPERANDS = 4, TRANSPOSE_TILE = 64 };

/* Packets that a thread has in flight. */
#define MAP_UNROLL(width) ((width) > 1 ? 2 : 4)

/* Operand 0 is the output. An input with no data is a constant, stored as an element of the working dtype. */
typedef struct {
    void *data[MAP_OPERANDS];
    uint64_t constants[MAP_OPERANDS];
    int64_t packets; /* whole ones, in all */
} MapOperands;

typedef struct {
    int64_t size, strides[MAP_OPERANDS]; /* in elements */
} MapDim;

/* The innermost dimension comes first. A kernel takes only as many of these as its problem has, since
 * every byte of a launch's parameters costs time. */
#ifdef __CUDACC__
template <int RANK> struct MapArgs {
    MapOperands operands;
    MapDim dims[RANK];
};
#else
typedef struct {
    MapOperands operands;
    MapDim dims[8];
} MapArgs;
#endif

typedef struct {
    void *out;
    int64_t count;
    uint64_t first, step; /* the bits of an f64 or an i64 */
} SequenceArgs;
