/* What the host passes to the convolution kernels. */
#pragma once

#include "kernels/portable.h"

/* Every convolution has three axes: depth, height and width. One of fewer has sizes of 1 in front.
 * Its tensors have five dimensions: samples (for w, filters), channels, and those axes. */
enum { CONV_AXES = 3 };
enum { CONV_OUTER, CONV_CHANNEL, CONV_SPACE, CONV_RANK = CONV_SPACE + CONV_AXES };

/* Tap t of output o reads input o * stride + t * dilation - padding, which is 0 outside [0, in). */
typedef struct {
    int64_t in, taps, out; /* the sizes of x, w and out */
    int64_t stride, dilation, padding;
} ConvAxis;

typedef struct {
    void *data;
    int64_t strides[CONV_RANK]; /* in elements */
} ConvOperand;

typedef struct {
    ConvOperand x, w, out;
    const void *bias; /* of out's dtype; may be NULL */
    int64_t bias_stride;
    int64_t batch, groups;
    int64_t channels, filters; /* of one group */
    ConvAxis axes[CONV_AXES];
} ConvArgs;

/* For n below 2^31, n / value is (n + the high half of n * multiplier) >> shift. */
typedef struct {
    uint32_t value, multiplier, shift;
} Divisor;
