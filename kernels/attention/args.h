#pragma once

#include "kernels/portable.h"

enum { ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_OUT, ATTENTION_OPERANDS };
enum { ATTENTION_BATCH, ATTENTION_HEAD, ATTENTION_POSITION, ATTENTION_CHANNEL, ATTENTION_RANK };

/* The queries that a block takes, and the channels of their outputs. */
enum { ATTENTION_WARPS = 8, ATTENTION_CHANNELS = 128 };

typedef struct {
    void *data;
    int64_t sizes[ATTENTION_RANK], strides[ATTENTION_RANK];
} AttentionOperand;

typedef struct {
    AttentionOperand q, k, v, out;
    double scale;
    bool causal;
} AttentionArgs;

/* The offset of an operand's first element for a head of q. Heads are numbered through all batches. */
PORTABLE int64_t attention_head_offset(const AttentionArgs *args, const AttentionOperand *operand,
                                       int64_t head) {
    int64_t heads = args->q.sizes[ATTENTION_HEAD], sharing = heads / operand->sizes[ATTENTION_HEAD];
    return head / heads * operand->strides[ATTENTION_BATCH] +
           head % heads / sharing * operand->strides[ATTENTION_HEAD];
}

PORTABLE int64_t attention_keys_seen(const AttentionArgs *args, int64_t query) {
    int64_t keys = args->k.sizes[ATTENTION_POSITION];
    return args->causal && query < keys ? query + 1 : keys;
}
