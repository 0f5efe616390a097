/* The operands of tuned's convolution on Hopper's tensor cores. See kernels/conv/wgmma/args.h. */
#pragma once

#include "kernels/conv/wgmma/args.h"
#include "ops/conv/implicit.h"

/* The convolution that the TMA sees, which differs from the problem's if rows are folded. */
typedef struct {
    bool folded;
    ConvAxis axes[CONV_AXES];
    int64_t length; /* of a group's part of a row */
    int64_t lines;  /* that hold so many elements */
} ConvRows;

ConvRows conv_rows(const ConvProblem *problem);

/* The elements in a packed copy of x. */
int64_t conv_packed_count(const ConvProblem *problem, const ConvRows *rows);

typedef struct {
    Tensor x; /* samples x depth x height x width x row */
    Tensor w; /* taps x filters x row */
    ConvPackArgs jobs;
} ConvOperands;

/* Takes workspace for those operands that cannot be read where they are. */
Status conv_reserve_operands(Context *context, const ConvProblem *problem, const ConvRows *rows,
                             ConvOperands *operands);

/* Fills that workspace. */
Status conv_pack_operands(const Context *context, const ConvProblem *problem, const ConvOperands *operands);
