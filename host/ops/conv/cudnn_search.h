/* Finds cuDNN's fastest plan for a convolution by timing the candidates, and remembers it. */
#pragma once

#include "ops/conv/cudnn_graph.h"

/* Like CudnnConv, it can be compared as bytes. */
typedef struct {
    CudnnConv conv;
    uint64_t banned_notes; /* as cudnn_notes gives them */
    int64_t candidates;    /* plans to time; with 1, the heuristic's first choice is taken untimed */
} CudnnRequest;

/* `operands` are the addresses of x, w and out. A search waits for the device and overwrites out; while a
 * graph is being recorded it cannot, so a new problem gets the first choice. The plan is never freed. */
Status cudnn_best_plan(Device *device, cudnnHandle_t handle, const CudnnRequest *request,
                       void *const *operands, const CudnnPlan **plan);
