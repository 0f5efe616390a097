#include "ops/attention/attention.h"
#include "ops/conv/conv.h"
#include "ops/gemm/gemm.h"
#include "ops/gemv/gemv.h"
#include "ops/random/random.h"
#include "ops/reduce/reduce.h"
#include "ops/rows/rows.h"

const Op *const public_ops[] = {
    &gemm_op, &gemv_op, &conv_op, &random_op, &reduce_op, &rows_op, &attention_op, NULL,
};
