/* A draw, as its implementations see it. */
#pragma once

#include "ops/random/random.h"

typedef struct {
    Tensor out; /* not empty */
    Distribution distribution;
    int width; /* words an element: 1, 2 or 4 */
    DrawParams params;
    Generator start;
} RandomProblem;

extern const Impl random_philox_cpu, random_philox_cuda, random_reference_cpu, random_reference_cuda;
extern const Impl random_curand, random_thrust;

/* Checks a request against the output's dtype, and describes all of the problem but its start. */
Status random_problem(const Tensor *out, const DrawRequest *request, RandomProblem *problem);

/* The Philox blocks that the draw touches. */
int64_t random_block_count(const RandomProblem *problem);

DrawArgs random_args(const RandomProblem *problem);

/* What every kernel's template arguments begin with: "f32, DRAW_NORMAL, 1". */
typedef struct {
    char text[40];
} DrawText;

DrawText random_text(const RandomProblem *problem);
