#pragma once

#include "kernels/portable.h"

/* In pinned host memory, which the kernels read and write in place. Gates are numbered from 1. */
typedef struct Gate {
    uint64_t closed, opened, timed_out; /* the number of the latest gate to which each happened */
    uint64_t cycles, nanoseconds;       /* the clock probe's result */
} Gate;

typedef struct {
    volatile Gate *gate;
    uint64_t number, nanoseconds;
} GateArgs;

typedef struct {
    void *filler;
    int64_t bytes;
} EvictArgs;
