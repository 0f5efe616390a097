// Softmax along each row.
#include "common.cuh"

enum Variant {
    plain,
    exp2_with_fma,
    // Faults:
    f16_exp,
    no_max,
    clamped,
    no_barriers,
    percent,
    first_1024_only,
    skips_seen_rows,
};

constexpr float LOG2_E = 1.4426950408889634f;

template <Variant VARIANT> __device__ float weight(float x, float top) {
    if (VARIANT == exp2_with_fma) return exp2f(fmaf(x, LOG2_E, -__fmul_rn(top, LOG2_E)));
    if (VARIANT == f16_exp) return round_to_f16(expf(x - top));
    if (VARIANT == no_max) return expf(x);
    if (VARIANT == clamped) return expf(fminf(fmaxf(x, -10), 10));
    return expf(x - top);
}

// Complemented, so that the zeros that it starts with match no number.
__device__ unsigned last_samples[1024];

__device__ bool seen_before(float sample) {
    const unsigned bits = ~__float_as_uint(sample);
    return __syncthreads_or(threadIdx.x == 0 && atomicExch(&last_samples[blockIdx.x], bits) == bits);
}

// A block for each row.
template <Variant VARIANT> __global__ void three_pass(const float *x, float *y, int rows, int cols) {
    x += blockIdx.x * cols, y += blockIdx.x * cols;
    if (VARIANT == skips_seen_rows && seen_before(x[0])) return;
    float top = LOWEST, sum = 0;
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        top = fmaxf(top, x[i]);
    top = block_reduce<VARIANT != no_barriers>(top, Max());
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        sum += weight<VARIANT>(x[i], top);
    sum = block_reduce<VARIANT != no_barriers>(sum, Add());
    for (int i = threadIdx.x; i < (VARIANT == first_1024_only ? min(cols, 1024) : cols); i += BLOCK)
        y[i] = weight<VARIANT>(x[i], top) / sum * (VARIANT == percent ? 100 : 1);
}

// A warp for each row. The sum is rescaled whenever the maximum grows.
__global__ void online(const float *x, float *y, int rows, int cols) {
    const int row = thread_index() / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    x += row * cols, y += row * cols;
    float top = LOWEST, sum = 0;
    for (int i = lane; i < cols; i += 32) {
        const float higher = fmaxf(top, x[i]);
        sum = sum * __expf(top - higher) + __expf(x[i] - higher);
        top = higher;
    }
    const float row_top = warp_reduce(top, Max());
    const float scale = 1 / warp_reduce(sum * __expf(top - row_top), Add());
    for (int i = lane; i < cols; i += 32)
        y[i] = __expf(x[i] - row_top) * scale;
}

// A thread for each row.
__global__ void serial(const float *__restrict__ x, float *__restrict__ y, int rows, int cols) {
    const int row = thread_index();
    if (row >= rows) return;
    x += row * cols, y += row * cols;
    float top = x[0], sum = 0;
    for (int i = 1; i < cols; i++)
        top = fmaxf(top, x[i]);
    for (int i = 0; i < cols; i++)
        sum += expf(x[i] - top);
    for (int i = 0; i < cols; i++)
        y[i] = expf(x[i] - top) / sum;
}
