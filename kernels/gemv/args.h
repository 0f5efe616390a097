/* What the host passes to the gemv kernels. */
#pragma once

#include "kernels/portable.h"

/* y = alpha * a * x + beta * y, where a is m x n. Strides count elements. With beta = 0, y is never read. */
typedef struct {
    const void *a, *x;
    void *y;
    int64_t m, n;
    int64_t row_stride, column_stride, x_stride, y_stride;
    double alpha, beta;
} GemvArgs;

/* When `splits` blocks share each sum, they leave their parts for a second kernel to add up. */
typedef struct {
    GemvArgs gemv;
    void *parts; /* [m][splits], in the accumulator's type; NULL if there is no split */
    int32_t splits;
} SplitGemvArgs;

enum {
    GEMV_CONSTANT_FLOATS = 16384, /* all 64 KiB of constant memory */
    GEMV_MAX_THREADS = 1024,
    GEMV_PARTS_A_LANE = 8, /* that add_parts loads at a time */
};
