/* Guarded tensors, which show a stray access at full speed.
 *
 *   GUARD_END     unmapped | poison ...         tensor, under 16 bytes of poison | unmapped
 *   GUARD_START   unmapped | tensor, poison ...                                  | unmapped
 *
 * Any access to the unmapped addresses faults. A write to the poison is found afterwards, and a read of it
 * gives NaN. The storage is all that is mapped, and the tensor a view of its part. */
#pragma once

#include "core/tensor.h"

enum { GUARD_ALIGNMENT = 16 };

/* As tensor_create, in a tensor that is zeroed or left by a call that failed. */
Status guard_create(Tensor *tensor, Shape shape, DType dtype, Device *device, GuardSide side);

/* The overwritten poison on one side of a tensor, in whole elements. */
typedef struct {
    int64_t count;
    int64_t nearest; /* 1 is the element next to the tensor */
} GuardDamage;

/* Waits for the device, and inspects the poison round a guarded tensor. */
Status guard_inspect(const Tensor *tensor, GuardDamage *before, GuardDamage *after);
