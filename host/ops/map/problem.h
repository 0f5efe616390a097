/* What the two devices' implementations of op_map are given. Private to this folder. */
#pragma once

#include "ops/map/map.h"

/* Operand 0 is the output, and is not empty. The tensors have one shape, simplified by views_simplify.
 * An input with no storage is the constant of the same number. */
typedef struct {
    MapFunction function;
    DType working;
    DType input; /* of the input tensors, but for a mask; `working` if there are none */
    Tensor operands[1 + MAP_MAX_INPUTS];
    Value constants[1 + MAP_MAX_INPUTS];
} MapProblem;

extern const Impl map_cpu, map_cuda;
