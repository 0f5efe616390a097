// The oracle: a warp takes one query through all its keys, in f64, with the lanes along the channels.
// No score is stored. The sums are kept relative to the highest score so far, and scaled down when it rises.
#include "kernels/attention/args.h"
#include "kernels/prelude.cuh"

// One head of an operand.
template <class T> struct Head {
    T *data;
    i64 channels, position_stride, channel_stride;

    __device__ Head(const AttentionArgs &args, const AttentionOperand &operand, i64 head)
        : data(static_cast<T *>(operand.data) + attention_head_offset(&args, &operand, head)),
          channels(operand.sizes[ATTENTION_CHANNEL]), position_stride(operand.strides[ATTENTION_POSITION]),
          channel_stride(operand.strides[ATTENTION_CHANNEL]) {}

    __device__ T &at(i64 position, i64 channel) const {
        return data[position * position_stride + channel * channel_stride];
    }
};

template <class T> __device__ f64 dot(const Head<T> &q, i64 query, const Head<T> &k, i64 key) {
    f64 sum = 0;
#pragma unroll 2
    for (i64 channel = threadIdx.x; channel < q.channels; channel += WARP_SIZE)
        sum += convert<f64>(q.at(query, channel)) * convert<f64>(k.at(key, channel));
    for (int step = 1; step < WARP_SIZE; step *= 2)
        sum += __shfl_xor_sync(FULL_WARP, sum, step);
    return sum;
}

template <class T> __global__ void reference(const __grid_constant__ AttentionArgs args) {
    constexpr int OWN = ATTENTION_CHANNELS / WARP_SIZE;
    const f64 NO_SCORE = from_bits<f64>(0xfff0000000000000); // minus infinity
    const i64 queries = args.q.sizes[ATTENTION_POSITION],
              row = i64(blockIdx.x) * ATTENTION_WARPS + threadIdx.y;
    const i64 head = row / queries, query = row % queries;
    if (head >= args.q.sizes[ATTENTION_BATCH] * args.q.sizes[ATTENTION_HEAD]) return;
    const Head<T> q(args, args.q, head), k(args, args.k, head), v(args, args.v, head),
        out(args, args.out, head);
    const auto channel = [&](int i) { return blockIdx.y * ATTENTION_CHANNELS + i * WARP_SIZE + threadIdx.x; };

    f64 highest = NO_SCORE, total = 0, sums[OWN] = {};
    for (i64 key = 0, keys = attention_keys_seen(&args, query); key < keys; key++) {
        const f64 score = args.scale * dot(q, query, k, key);
        if (score > highest) {
            const f64 shrink = exp(highest - score);
            total *= shrink;
            for (f64 &sum : sums)
                sum *= shrink;
            highest = score;
        }
        const f64 weight = score == NO_SCORE ? 0 : exp(score - highest);
        total += weight;
        for (int i = 0; i < OWN; i++)
            if (channel(i) < v.channels) sums[i] += weight * convert<f64>(v.at(key, channel(i)));
    }
    for (int i = 0; i < OWN; i++)
        if (channel(i) < v.channels) out.at(query, channel(i)) = convert<T>(sums[i] / total);
}
