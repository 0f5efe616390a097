/* What the implementations of the indexing ops are given. Private to this folder. */
#pragma once

#include "kernels/index/args.h"
#include "ops/index/index.h"

typedef enum { INDEX_GATHER, INDEX_SCATTER, INDEX_SCATTER_ADD, INDEX_BINCOUNT } IndexFunction;

typedef struct {
    IndexFunction function;
    /* Views of one shape, which is not empty. Sums are in a table of f32, f64, u32 or a 64-bit integer. */
    Tensor operands[INDEX_OPERANDS];
    int64_t slots, slot_stride;
    Tensor first_bad; /* one u64 */
} IndexProblem;

extern const Op index_op;
