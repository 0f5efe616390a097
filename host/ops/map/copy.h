/* Copies between any two tensors, on one device or across two. */
#pragma once

#include "ops/op.h"

/* Broadcasts and casts `source` into `out`, as if through a temporary where they overlap.
 * A copy to or from the host has finished on return. */
Status op_copy(const Tensor *out, const Tensor *source);

/* The same without waiting, for contiguous tensors of one shape and dtype; a host side must be pinned. */
Status op_copy_async(const Tensor *out, const Tensor *source);

/* `source` as a contiguous tensor of `dtype` on `device`: itself if it is that already, or else a copy.
 * The caller releases `result`, after a failure too. */
Status op_contiguous(const Tensor *source, DType dtype, Device *device, Tensor *result);
