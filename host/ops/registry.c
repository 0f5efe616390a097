#include "ops/gemm/gemm.h"
#include "ops/reduce/reduce.h"

const Op *const public_ops[] = {
    &gemm_op,
    &reduce_op,
    NULL,
};
