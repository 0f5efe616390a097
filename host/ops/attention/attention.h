/* Scaled dot-product attention: out = softmax(scale * q * k') * v, for each head of each batch. */
#pragma once

#include "ops/op.h"

typedef struct {
    bool causal; /* query i sees only the keys up to i */
    double scale;
} AttentionOptions;

extern const Op attention_op;

/* Checks the operands and says what they produce. Each is batch x head x position x channel. k and v may have
 * fewer heads than q, and then each serves a run of q's. */
Status attention_result(const Tensor *q, const Tensor *k, const Tensor *v, Shape *shape);

/* One over the root of the channels, for a q that attention_result has passed. */
double attention_usual_scale(const Tensor *q);

Status op_attention(const Choice *choice, const Tensor *out, const Tensor *q, const Tensor *k,
                    const Tensor *v, AttentionOptions options);
