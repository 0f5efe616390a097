/* Describes tensors to the tensor memory accelerator (TMA), which copies boxes of them to and from shared
 * memory. */
#pragma once

#include "core/tensor.h"
#include "kernels/ptx/tensor_map.h"

enum {
    TENSOR_MAP_MAX_RANK = 5,
    TENSOR_MAP_MAX_BOX = 256, /* elements along each dimension */
    TENSOR_MAP_ALIGNMENT = 16 /* bytes: of the first element, of each stride, and of a box's rows */
};

/* `box` has a size for each of the tensor's dimensions, in the same order; a kernel's coordinates come in the
 * opposite order, the contiguous dimension first. `swizzle` is the span in bytes over which a box's rows are
 * permuted in shared memory: 0, 32, 64 or 128. Loads give zeros beyond the tensor, and stores skip that part.
 * On a described device the arguments are checked and the map is all zeros. */
Status tensor_map_encode(const Tensor *tensor, const int64_t *box, int swizzle, TensorMap *map);
