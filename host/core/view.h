/* Views change a Tensor struct in place and never touch memory. On failure the struct is as it was.
 * Dimensions and indices count from 0; functions that return nothing trust their arguments. */
#pragma once

#include "core/tensor.h"

void view_narrow(Tensor *tensor, int dim, int64_t first, int64_t length);
void view_select(Tensor *tensor, int dim, int64_t index);
void view_transpose(Tensor *tensor, int a, int b);

/* Dimension d of the result is dimension dims[d] of the source. */
void view_permute(Tensor *tensor, const int *dims);

/* Inserts a dimension of size 1, for a rank below MAX_RANK. */
void view_insert(Tensor *tensor, int dim);

/* Dimension `dim` counts windows of `size` elements, `step` apart, and a new last dimension runs along each.
 * For a rank below MAX_RANK. Windows may overlap. */
void view_unfold(Tensor *tensor, int dim, int64_t size, int64_t step);

/* Broadcasts to `shape`, with strides of 0. */
Status view_expand(Tensor *tensor, Shape shape);

/* Regroups the elements, in order, into a shape of the same count. False if strides cannot express that. */
bool view_reshape(Tensor *tensor, Shape shape);

/* Gives `count` tensors of one shape the fewest dimensions (at least one) that visit the same elements
 * together, in the same order. */
void views_compact(Tensor *const *tensors, int count);

/* The same with the order free: dimensions are sorted by the first tensor's strides, largest first. */
void views_simplify(Tensor *const *tensors, int count);

/* The offset in elements, from tensor_data, of the element with row-major number `index`. */
int64_t view_offset_of(const Tensor *tensor, int64_t index);
