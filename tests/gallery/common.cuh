// What the gallery's kernels share. Blocks have BLOCK threads unless a kernel says otherwise.
#pragma once

constexpr int BLOCK = 256;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr float LOWEST = -3.402823466e38f; // finite, so that the difference of two is no NaN

struct Add {
    __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

__device__ inline int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline int thread_count() {
    return gridDim.x * blockDim.x;
}

// Every lane gets the result.
template <typename Op> __device__ float warp_reduce(float value, Op op) {
    for (int distance = 16; distance > 0; distance /= 2)
        value = op(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

// Every thread gets the result.
template <bool BARRIERS = true, typename Op> __device__ float block_reduce(float value, Op op) {
    __shared__ float of_warp[BLOCK / 32];
    value = warp_reduce(value, op);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    if (BARRIERS) __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < BLOCK / 32; warp++)
        value = op(value, of_warp[warp]);
    if (BARRIERS) __syncthreads();
    return value;
}

// A load whose value goes nowhere, and which the compiler must keep.
__device__ inline void touch(const float *address) {
    float unused;
    asm volatile("ld.volatile.global.f32 %0, [%1];" : "=f"(unused) : "l"(address));
}

__device__ inline float round_to_f16(float x) {
    asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %0; cvt.f32.f16 %0, h; }" : "+f"(x));
    return x;
}
