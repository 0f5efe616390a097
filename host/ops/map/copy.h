/* Copies between any two tensors, on one device or across two. */
#pragma once

#include "ops/op.h"

/* Broadcasts and casts `source` into `out`, as if through a temporary where they overlap.
 * A copy to or from the host has finished on return. */
Status op_copy(const Tensor *out, const Tensor *source);

/* The same without waiting. Between host and GPU it takes contiguous tensors of one shape and dtype, and
 * pinned host memory, which is not given back before the copy is done. */
Status op_copy_async(const Tensor *out, const Tensor *source);

/* Copies `source` with the dimensions reversed whose bits are set in `dims`. `out` has its shape, dtype and
 * device, and is apart from it. */
Status op_flip(const Tensor *out, const Tensor *source, unsigned dims);

/* `source` as a contiguous tensor of `dtype` on `device`: itself if it is that already, or else a copy.
 * The caller releases `result`, after a failure too. */
Status op_contiguous(const Tensor *source, DType dtype, Device *device, Tensor *result);

/* op_contiguous on the CPU, for the host to read at once. */
Status op_fetch(const Tensor *source, Tensor *result);
