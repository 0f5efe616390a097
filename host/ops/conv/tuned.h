/* The families of kernels among which `tuned` chooses. */
#pragma once

#include "ops/conv/problem.h"

/* tuned's parameters. Each overrides the model's choice, unless it is 0. */
enum { CONV_TUNED_BM, CONV_TUNED_BN, CONV_TUNED_SPLITS };

typedef struct {
    /* STATUS_UNSUPPORTED, and why, unless the family has a kernel for the problem and parameters. */
    Status (*supports)(const ConvProblem *problem, const int *params, const DeviceInfo *device);
    Status (*run)(Context *context, const ConvProblem *problem);
} ConvFamily;

/* What is left when no family takes a problem. */
Status conv_direct_run(Context *context, const ConvProblem *problem);
