/* What the implementations of op_attention are given. Private to this folder. */
#pragma once

#include "kernels/attention/args.h"
#include "ops/attention/attention.h"

typedef struct {
    Tensor operands[ATTENTION_OPERANDS]; /* there is at least one key, and one element of out */
    AttentionOptions options;
} AttentionProblem;

extern const Impl attention_cpu_reference, attention_cuda_reference, attention_cudnn;
