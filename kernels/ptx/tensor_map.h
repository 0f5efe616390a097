/* The descriptor through which the tensor memory accelerator (TMA, sm_90) sees a tensor. The host makes one
 * with tensor_map_encode, and a kernel takes it in a __grid_constant__ parameter. */
#pragma once

#include "kernels/portable.h"

typedef struct __attribute__((aligned(128))) {
    uint64_t opaque[16];
} TensorMap;
