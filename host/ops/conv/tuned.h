/* The families of kernels among which `tuned` chooses. */
#pragma once

#include "ops/conv/problem.h"

typedef struct {
    /* STATUS_UNSUPPORTED, and why, unless the family has a kernel for the problem and parameters. */
    Status (*supports)(const ConvProblem *problem, const int *params, const DeviceInfo *device);
    Status (*run)(Context *context, const ConvProblem *problem);
    /* Whether cuDNN is measured to be faster on problems of this kind, on Hopper. NULL for never. */
    bool (*trails)(const ConvProblem *problem);
} ConvFamily;

/* Floats, with one channel in each group. They take no parameters. */
extern const ConvFamily conv_depthwise_tiles, conv_depthwise_whole_planes, conv_depthwise_global;

/* f64 and f32, as a gemm. The parameters are those of gemm's tuned. */
extern const ConvFamily conv_gathered;

/* f16, bf16, i8, and f32 with precision "split" or "tf32", on Hopper's tensor cores. */
extern const ConvFamily conv_wgmma;

/* 1x1 layers of f16 and bf16 in NCHW, on gemm's own kernel. */
extern const ConvFamily conv_pointwise;

/* Whether any of tuned's parameters is set. */
bool conv_asks_for_a_tile(const int *params);

/* What is left when no family takes a problem. */
Status conv_direct_run(Context *context, const ConvProblem *problem);

/* Whether tuned is measured to match cuDNN on problems of this kind. */
bool conv_tuned_leads(const ConvProblem *problem, const DeviceInfo *device);
