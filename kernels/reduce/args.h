#pragma once

#include "kernels/portable.h"

enum { REDUCE_THREADS = 256, REDUCE_BLOCKS_PER_SM = 4, REDUCE_PARTIAL_BYTES = 16 };

/* Output number o * inner + i sums the `length` elements from x[o * outer_stride + i * inner_stride] on. */
typedef struct {
    const void *x;
    void *out;
    void *partials; /* if set, block (_, p) leaves output n's part in partials[p * outputs + n], not in out */
    const double *centers; /* for the variance: each output's mean */
    int64_t outputs, inner, length;
    int64_t outer_stride, inner_stride, stride;
    double divisor;      /* for the mean and the variance */
    int32_t lanes;       /* threads of a block that share one output: a power of two */
    bool lanes_adjacent; /* whether neighbouring threads share an output, or have neighbouring outputs */
} ReduceArgs;
