// One head of attention in bf16: o = softmax(q k' / sqrt(HEAD)) v. Sums are in f32.
#include "common.cuh"
#include <cuda_bf16.h>

enum Fault { none, unscaled_scores, never_rescaled, without_last_value, half_the_head };

using bf16 = __nv_bfloat16;

constexpr int HEAD = 64, MOST_KEYS = 512;
constexpr float SCALE = 0.125f;

__device__ float dot(const bf16 *query, const bf16 *key) {
    float sum = 0;
    for (int i = 0; i < HEAD; i++)
        sum += (float)query[i] * (float)key[i];
    return sum;
}

// A block for each query keeps the whole row of weights, in f32.
__global__ void whole_row(const bf16 *q, const bf16 *k, const bf16 *v, bf16 *o, int queries, int keys) {
    __shared__ float weights[MOST_KEYS];
    float top = LOWEST, sum = 0, out = 0;
    for (int key = threadIdx.x; key < keys; key += BLOCK) {
        weights[key] = SCALE * dot(&q[blockIdx.x * HEAD], &k[key * HEAD]);
        top = fmaxf(top, weights[key]);
    }
    top = block_reduce(top, Max());
    for (int key = threadIdx.x; key < keys; key += BLOCK)
        sum += weights[key] = expf(weights[key] - top);
    sum = block_reduce(sum, Add());
    if (threadIdx.x >= HEAD) return;
    for (int key = 0; key < keys; key++)
        out += weights[key] * (float)v[key * HEAD + threadIdx.x];
    o[blockIdx.x * HEAD + threadIdx.x] = out / sum;
}

// Flash attention: a warp for each query takes 32 keys at a time, and a lane has two columns of o. As for
// tensor cores, the weights are rounded to bf16 before they multiply v, while their sum is not.
template <Fault FAULT>
__global__ void flash(const bf16 *q, const bf16 *k, const bf16 *v, bf16 *o, int queries, int keys) {
    const int query = thread_index() / 32, lane = threadIdx.x % 32;
    if (query >= queries) return;
    const int values = FAULT == without_last_value && keys > 1 ? keys - 1 : keys;
    const float scale = FAULT == unscaled_scores ? 1 : SCALE;
    float top = LOWEST, sum = 0, low = 0, high = 0;
    for (int first = 0; first < keys; first += 32) {
        const int key = first + lane;
        const float score = key < keys ? scale * dot(&q[query * HEAD], &k[key * HEAD]) : LOWEST;
        const float higher = fmaxf(top, warp_reduce(score, Max()));
        const float weight = __expf(score - higher), shrink = __expf(top - higher);
        top = higher;
        sum = sum * shrink + warp_reduce(weight, Add());
        if (FAULT != never_rescaled) low *= shrink, high *= shrink;
        for (int i = 0; i < min(32, values - first); i++) {
            const float rounded = (float)(bf16)__shfl_sync(ALL_LANES, weight, i);
            low += rounded * (float)v[(first + i) * HEAD + lane];
            high += rounded * (float)v[(first + i) * HEAD + 32 + lane];
        }
    }
    o[query * HEAD + lane] = low / sum;
    if (FAULT != half_the_head) o[query * HEAD + 32 + lane] = high / sum;
}
