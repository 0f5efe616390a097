/* Tensors as BLAS libraries want them described. */
#pragma once

#include "core/tensor.h"

typedef struct {
    bool by_columns; /* else by rows */
    int leading;     /* elements from one row (or column) to the next */
} BlasLayout;

/* The layout of the matrix in a tensor's last two dimensions. STATUS_UNSUPPORTED, naming the tensor, unless
 * its rows or its columns are contiguous and apart, and its sizes fit an int. */
Status blas_layout(const Tensor *tensor, const char *name, BlasLayout *layout);
