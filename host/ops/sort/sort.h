/* Stable sorting along one dimension. NaN ranks above every number, and -0 equals 0. */
#pragma once

#include "ops/op.h"

/* `values` and `indices` are new contiguous tensors of x's dtype and of i64. They have x's shape, but may be
 * shorter along `dim`, and then get the first of the sorted elements. Indices count from 1. */
Status op_sort(const Tensor *values, const Tensor *indices, const Tensor *x, int dim, bool descending);
