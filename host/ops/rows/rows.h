/* Ops that work on each row of a tensor: softmax, the norms and scans. A row runs along any one dimension. */
#pragma once

#include "ops/op.h"

typedef enum {
    ROWS_SOFTMAX,
    ROWS_LOG_SOFTMAX,
    ROWS_LOGSUMEXP,
    ROWS_LAYER_NORM,
    ROWS_RMS_NORM,
    ROWS_CUMSUM,
    ROWS_CUMPROD,
    ROWS_FUNCTION_COUNT
} RowsFunction;

typedef struct {
    RowsFunction function;
    int dim;             /* 0 for a scalar, which is one row of one element */
    bool keepdim;        /* of logsumexp */
    DType dtype;         /* of the result; x is cast to it first. A float, unless the function is a scan */
    const Tensor *w, *b; /* of the norms; either may be NULL */
    double eps;
    Choice choice;
} RowsOptions;

extern const Op rows_op;

static inline bool rows_is_scan(RowsFunction function) {
    return function == ROWS_CUMSUM || function == ROWS_CUMPROD;
}

Shape rows_shape(Shape shape, const RowsOptions *options);

/* The result's dtype, where the caller has no wish. */
DType rows_dtype(RowsFunction function, DType dtype);

/* `out` may be `x` itself, but may not overlap it otherwise. */
Status op_rows(const Tensor *out, const Tensor *x, const RowsOptions *options);
