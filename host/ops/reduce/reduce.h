/* Reductions of a whole tensor, or along some of its dimensions. */
#pragma once

#include "ops/op.h"

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_PROD,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_AMAX,
    REDUCE_NORM1,
    REDUCE_NORM2,
    REDUCE_VAR,
    REDUCE_ARGMAX,
    REDUCE_ARGMIN,
    REDUCE_FUNCTION_COUNT
} ReduceFunction;

enum { REDUCE_ALL = -1 };

typedef struct {
    ReduceFunction function;
    int dim;       /* or REDUCE_ALL */
    unsigned dims; /* unless 0, a bit for each of several dimensions, in place of `dim` */
    bool keepdim;
    double correction; /* the variance divides by the length less this */
    Choice choice;
} ReduceOptions;

extern const Op reduce_op;

static inline bool reduce_gives_index(ReduceFunction function) {
    return function == REDUCE_ARGMAX || function == REDUCE_ARGMIN;
}

Shape reduce_shape(Shape shape, const ReduceOptions *options);
DType reduce_dtype(ReduceFunction function, DType dtype);

/* `out` is contiguous, with that shape and dtype. */
Status op_reduce(const Tensor *out, const Tensor *x, const ReduceOptions *options);
