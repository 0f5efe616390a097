/* Reads and writes through tensors of indices, which count from 1.
 *
 * An index out of range is skipped and then reported, so each of these waits for the device. While a graph
 * is being recorded they cannot, and it is only skipped. `out` is a new contiguous tensor. */
#pragma once

#include "ops/op.h"

/* Turns a vector of indices into the view that chooses whole slices of `x` along `dim`. */
Status index_of_slices(Tensor *index, const Tensor *x, int dim);

/* Along the second of three dimensions, out[i][j][k] = x[i][index[i][j][k]][k]. */
Status op_gather(const Tensor *out, const Tensor *x, int dim, const Tensor *index);

/* out = x, and then out[i][index[i][j][k]][k] = source[i][j][k], or += if `add`. */
Status op_scatter(const Tensor *out, const Tensor *x, int dim, const Tensor *index, const Tensor *source,
                  bool add);

/* out[i] = how many of the indices are i. `out` is a vector of i64. */
Status op_bincount(const Tensor *out, const Tensor *index);
