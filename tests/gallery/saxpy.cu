// y = a x + y, in place.
#include "common.cuh"

enum Variant {
    plain,
    atomic,
    // Faults:
    scales_x_in_place,
    first_four_calls,
    odd_calls,
    whole_fours_only,
    subtracts,
};

__device__ unsigned blocks_started;

// How many calls came before this one. The grid must be the same in each.
__device__ unsigned earlier_calls() {
    __shared__ unsigned calls;
    if (threadIdx.x == 0) calls = atomicAdd(&blocks_started, 1) / gridDim.x;
    __syncthreads();
    return calls;
}

template <Variant VARIANT> __global__ void grid_stride(float a, float *x, float *y, int n) {
    if (VARIANT == first_four_calls && earlier_calls() >= 4) return;
    if (VARIANT == odd_calls && earlier_calls() % 2 == 1) return;
    if (VARIANT == whole_fours_only && n > 4) n = n / 4 * 4;
    for (int i = thread_index(); i < n; i += thread_count()) {
        if (VARIANT == atomic)
            atomicAdd(&y[i], a * x[i]);
        else
            y[i] = fmaf(VARIANT == subtracts ? -a : a, x[i], y[i]);
        if (VARIANT == scales_x_in_place) x[i] *= a;
    }
}

__global__ void four_a_thread(float a, const float4 *x, float4 *y, int fours) {
    const int i = thread_index();
    if (i >= fours) return;
    const float4 u = x[i], v = y[i];
    y[i] = {a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w};
}
