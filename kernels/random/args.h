/* A draw, as the host describes it to the kernels and to its own loops. */
#pragma once

#include "kernels/random/philox.h"

typedef enum {
    DRAW_BITS,
    DRAW_UNIFORM,
    DRAW_NORMAL,
    DRAW_EXPONENTIAL,
    DRAW_BERNOULLI,
    DRAW_INTEGERS,
    DRAW_COUNT
} Distribution;

/* How a standard variate x becomes the one asked for: shift + scale * x. A uniform starts from [0, 2), so
 * that its scale cannot overflow, and is then held between two values of the output's dtype. */
typedef struct {
    float shift, scale, least, greatest;
} ScalingF32;

typedef struct {
    double shift, scale, least, greatest;
} ScalingF64;

typedef struct {
    ScalingF32 in_f32; /* also for f16 and bf16, which are rounded from f32 */
    ScalingF64 in_f64;
    uint64_t threshold; /* Bernoulli: a word below this gives 1 */
    uint64_t low, span; /* integers: low to low + span, modulo 2^64 */
} DrawParams;

enum { DRAW_MAX_RANK = 8 };

/* Where the elements go, in row-major order. A contiguous output has rank 1. */
typedef struct {
    int rank;
    int64_t sizes[DRAW_MAX_RANK], strides[DRAW_MAX_RANK];
} DrawLayout;

typedef struct {
    void *out;
    int64_t count;
    uint64_t first_block;
    int skip;                  /* the elements of the first block that an earlier draw took */
    int64_t packed_blocks;     /* the leading blocks whose elements can be stored as one aligned packet */
    const PhiloxBlock *blocks; /* for transform.cu: the words, made by someone else */
    PhiloxKey key;
    DrawParams params;
    DrawLayout layout;
} DrawArgs;

PORTABLE int64_t layout_offset(const DrawLayout *layout, int64_t index) {
    int64_t offset = 0;
    for (int dim = layout->rank - 1; dim > 0; dim--) {
        offset += index % layout->sizes[dim] * layout->strides[dim];
        index /= layout->sizes[dim];
    }
    return offset + index * layout->strides[0];
}
