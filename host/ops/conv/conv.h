/* Forward convolution (strictly, cross-correlation) along 1, 2 or 3 axes. */
#pragma once

#include "kernels/conv/args.h"
#include "ops/op.h"
#include "ops/precision.h"

/* The most that a stride, a dilation or a padding may be. */
enum { CONV_MAX_STEP = INT32_MAX };

typedef struct {
    int64_t stride, dilation; /* at least 1 */
    int64_t before, after;    /* zeros of padding; at least 0 */
} ConvSpacing;

typedef struct {
    int axes; /* 1 to CONV_AXES: how many of `spacing` count */
    ConvSpacing spacing[CONV_AXES];
    int64_t groups; /* at least 1 */
    Precision precision;
} ConvOptions;

extern const Op conv_op;

/* Checks the operands and describes what they produce, as a dense tensor with no storage. It is channels-last
 * if `x` is. `x` is N x C x sizes and `w` is K x C/groups x taps. */
Status conv_result(const Tensor *x, const Tensor *w, const ConvOptions *options, Tensor *result);

/* `bias` is NULL, or has one element of out's dtype for each filter. `out` is never read. */
Status op_conv(const Choice *choice, const Tensor *out, const Tensor *x, const Tensor *w, const Tensor *bias,
               const ConvOptions *options);
