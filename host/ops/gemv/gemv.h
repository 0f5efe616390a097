/* Products of a matrix and a vector: out = alpha * a * x + beta * out. */
#pragma once

#include "ops/op.h"

extern const Op gemv_op;

/* Checks the operands and gives the shape of their product, which has their dtype. */
Status gemv_result(const Tensor *a, const Tensor *x, Shape *shape);

/* As in BLAS, `out` is not read if beta is 0, nor are `a` and `x` if alpha is 0. */
Status op_gemv(const Choice *choice, const Tensor *out, const Tensor *a, const Tensor *x, double alpha,
               double beta);
