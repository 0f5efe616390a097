/* What the implementations of op_reduce are given. Private to this folder. */
#pragma once

#include "ops/reduce/reduce.h"

enum { OUTER, ALONG, INNER }; /* the dimensions of x */

typedef struct {
    ReduceFunction function;
    Tensor x;       /* outer x length x inner; the length may be 0 */
    Tensor out;     /* contiguous, outer * inner elements, not empty */
    double divisor; /* of the mean or the variance */
} ReduceProblem;

/* The dtype that `function` accumulates in: f64, i64 or u64. */
DType reduce_total_dtype(ReduceFunction function, DType dtype);

extern const Impl reduce_tuned, reduce_reference_cpu, reduce_reference_cuda, reduce_cudnn;
