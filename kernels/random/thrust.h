/* The parameter of the kernels in thrust.cu. */
#pragma once

#include "kernels/random/args.h"

typedef struct {
    DrawArgs draw;
    Distribution distribution;
    uint32_t engine_seed;
} ThrustArgs;
