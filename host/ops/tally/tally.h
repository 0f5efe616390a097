/* Compares a result with its answer in one pass, with no temporary that grows with them. */
#pragma once

#include "kernels/check/args.h"
#include "ops/op.h"

typedef struct {
    const Tensor *got;
    /* These two broadcast to got's shape. If they are on another device, they cross in pieces. */
    const Tensor *want;  /* NULL stands for the poison of got's dtype */
    const Tensor *bound; /* f64, or NULL for 0 */
    const Tensor *mask;  /* NULL, or contiguous bools in got's shape, set to whether each element is wrong */
    TallyRule rule;
} TallyRequest;

/* Waits for got's device. The same request on the same device always gives the same bits. */
Status op_tally(const TallyRequest *request, Tally *tally);

/* The square root of the sum. */
double squares_norm(Squares squares);
