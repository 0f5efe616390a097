// The highest element of each row, and the index, from 0, at which it first appears.
#include "common.cuh"

enum Fault { none, starts_from_zero, index_from_one, index_of_lane, traps };

// A warp for each row.
template <Fault FAULT>
__global__ void shuffles(const float *x, float *tops, int *indices, int rows, int cols) {
    const int row = thread_index() / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    if (FAULT == traps && row == rows - 1) __trap();
    float top = FAULT == starts_from_zero ? 0 : LOWEST;
    int index = 0;
    for (int i = lane; i < cols; i += 32)
        if (x[row * cols + i] > top) top = x[row * cols + i], index = FAULT == index_of_lane ? lane : i;
    for (int distance = 16; distance > 0; distance /= 2) {
        const float other = __shfl_xor_sync(ALL_LANES, top, distance);
        const int other_index = __shfl_xor_sync(ALL_LANES, index, distance);
        if (other > top || (other == top && other_index < index)) top = other, index = other_index;
    }
    if (lane == 0) tops[row] = top, indices[row] = FAULT == index_from_one ? index + 1 : index;
}

// A block for each row finds the maximum, and then where it is.
__global__ void two_pass(const float *x, float *tops, int *indices, int rows, int cols) {
    __shared__ int first;
    x += blockIdx.x * cols;
    if (threadIdx.x == 0) first = cols;
    float top = LOWEST;
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        top = fmaxf(top, x[i]);
    top = block_reduce(top, Max());
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        if (x[i] == top) atomicMin(&first, i);
    __syncthreads();
    if (threadIdx.x == 0) tops[blockIdx.x] = top, indices[blockIdx.x] = first;
}
