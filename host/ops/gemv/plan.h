/* How tuned lays its threads over a matrix. kernels/gemv/tuned.cuh explains the terms. */
#pragma once

#include "ops/gemv/problem.h"

/* tuned's parameters. Each that is left at 0 is chosen to suit the problem and the others. */
enum { GEMV_THREADS, GEMV_LANES, GEMV_LINES, GEMV_PACKETS, GEMV_SPLITS };

typedef struct {
    bool by_rows;
    int64_t width, packet_bytes; /* of a packet, in elements and in bytes */
    int64_t line_count, length;  /* of the matrix, in lines and in packets */
    int64_t threads, lanes;
    int64_t lines, packets; /* of a thread's patch */
    int64_t blocks, splits; /* the grid */
} GemvPlan;

GemvPlan gemv_plan(const GemvProblem *problem, const int *params, const DeviceInfo *device);
