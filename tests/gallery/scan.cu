// An inclusive prefix sum.
#include "common.cuh"

enum Fault { none, f16_inputs, no_barriers, without_last };

// Scans each tile of BLOCK elements on its own, in log steps, and notes its total.
template <Fault FAULT> __global__ void scan_tiles(const float *x, float *y, float *totals, int n) {
    __shared__ volatile float sums[BLOCK];
    const int i = thread_index(), own = threadIdx.x;
    float sum = i < (FAULT == without_last && n > 1 ? n - 1 : n) ? x[i] : 0;
    if (FAULT == f16_inputs) sum = round_to_f16(sum);
    for (int distance = 1; distance < BLOCK; distance *= 2) {
        sums[own] = sum;
        if (FAULT != no_barriers) __syncthreads();
        if (own >= distance) sum += sums[own - distance];
        if (FAULT != no_barriers) __syncthreads();
    }
    if (i < n) y[i] = sum;
    if (own == BLOCK - 1) totals[blockIdx.x] = sum;
}

// `totals` has been scanned.
__global__ void add_earlier_tiles(float *y, const float *totals, int n) {
    if (blockIdx.x > 0 && thread_index() < n) y[thread_index()] += totals[blockIdx.x - 1];
}

// One warp walks the whole vector with a carry. y may be x.
__global__ void one_warp(const float *x, float *y, int n) {
    const int lane = threadIdx.x;
    float carry = 0;
    for (int first = 0; first < n; first += 32) {
        float sum = first + lane < n ? x[first + lane] : 0;
        for (int distance = 1; distance < 32; distance *= 2) {
            const float earlier = __shfl_up_sync(ALL_LANES, sum, distance);
            if (lane >= distance) sum += earlier;
        }
        if (first + lane < n) y[first + lane] = carry + sum;
        carry += __shfl_sync(ALL_LANES, sum, 31);
    }
}

__global__ void serial(const float *__restrict__ x, float *__restrict__ y, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        y[i] = sum += x[i];
}
