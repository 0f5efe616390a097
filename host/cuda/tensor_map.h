/* Describes tensors to the TMA (tensor memory accelerator), which moves boxes to and from shared memory. */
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

/* The same for an f32 tensor whose loads round to the nearest TF32. The tensor cores would only cut. */
Status tensor_map_encode_tf32(const Tensor *tensor, const int64_t *box, int swizzle, TensorMap *map);

/* The windows of a convolution along 2 or 3 axes, the outermost first. */
typedef struct {
    int axes;
    int64_t first[3], last[3]; /* where those two windows start, from the axis's first and last element */
    int64_t stride[3];
    int64_t reach[3]; /* from a window's first element to its last */
} TensorWindows;

/* STATUS_UNSUPPORTED, and why, if the TMA has too few bits for them. */
Status tensor_windows_check(const TensorWindows *windows);

/* A map in im2col mode, of samples x axes x channels. A load goes through `count` windows in row-major order,
 * on into the next samples, and takes `swizzle` bytes of channels from one element of each. */
Status tensor_map_encode_windows(const Tensor *tensor, const TensorWindows *windows, int count, int swizzle,
                                 TensorMap *map);
