/* Texture objects that read a tensor's own memory. */
#pragma once

#include "core/tensor.h"

/* In the order of the driver's CUaddress_mode. */
typedef enum { TEXTURE_WRAP, TEXTURE_CLAMP, TEXTURE_MIRROR, TEXTURE_BORDER } TextureAddress;

typedef struct {
    int channels; /* above 1, they are the tensor's last dimension */
    TextureAddress address;
    bool linear;     /* interpolate between texels */
    bool normalized; /* coordinates go from 0 to 1 */
    bool unit;       /* integers are read as floats from 0, or -1, to 1 */
} TextureOptions;

/* The object is good for as long as the tensor's memory is. On a described device it is 0. */
Status texture_object(const Tensor *tensor, TextureOptions options, uint64_t *object);
