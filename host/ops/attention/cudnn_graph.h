/* Attention in cuDNN's terms. */
#pragma once

#include "cuda/cudnn_backend.h"
#include "ops/attention/problem.h"

/* Two floats in host memory follow the four tensors among the graph's operands. Only a causal graph has the
 * second, the score of a key that is hidden. */
enum { CUDNN_SCALE = ATTENTION_OPERANDS, CUDNN_HIDDEN, CUDNN_ATTENTION_OPERANDS };

typedef struct {
    int64_t sizes[ATTENTION_RANK], strides[ATTENTION_RANK];
} CudnnLayout;

/* All that the graph depends on. It is only integers of one size, so it can be compared as bytes. */
typedef struct {
    int64_t dtype, causal;
    CudnnLayout layouts[ATTENTION_OPERANDS]; /* k is transposed */
} CudnnAttention;

/* `description` is a CudnnAttention. */
Status cudnn_attention_graph(Descriptors *owner, cudnnHandle_t handle, const void *description,
                             Descriptor *graph);
