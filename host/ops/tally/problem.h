#pragma once

#include "ops/tally/tally.h"

typedef struct {
    /* Of one shape, which is not empty. One that was left out has no storage: for the positions, the mask. */
    Tensor operands[TALLY_OPERANDS];
    Tensor partials; /* the bytes of the tallies to be written: one on the CPU, and one a block on a GPU */
    TallyRule rule;
} TallyProblem;

extern const Op tally_op;
