// Counts each of the values 0 to bins - 1, into zeros. There are at most BLOCK bins.
#include "common.cuh"

enum Fault { none, not_atomic, next_bin, marks_input, byte_counters };

template <Fault FAULT> __global__ void in_global(int *x, int *counts, int n, int bins) {
    for (int i = thread_index(); i < n; i += thread_count()) {
        const int bin = FAULT == next_bin ? (x[i] + 1) % bins : x[i];
        if (FAULT == not_atomic)
            counts[bin]++;
        else
            atomicAdd(&counts[bin], 1);
        if (FAULT == marks_input) x[i] = (bin + 1) % bins; // still a bin, so that later calls stay in bounds
    }
}

template <Fault FAULT> __global__ void in_shared(const int *x, int *counts, int n, int bins) {
    __shared__ int own[BLOCK];
    const int bin = threadIdx.x;
    own[bin] = 0;
    __syncthreads();
    for (int i = thread_index(); i < n; i += thread_count())
        atomicAdd(&own[x[i]], 1);
    __syncthreads();
    if (bin < bins) atomicAdd(&counts[bin], FAULT == byte_counters ? own[bin] % 256 : own[bin]);
}

// No atomics: each block reads all of x, and counts one value.
__global__ void block_a_bin(const int *x, int *counts, int n, int bins) {
    int count = 0;
    for (int first = 0; first < n; first += BLOCK) {
        const int i = first + threadIdx.x;
        count += __syncthreads_count(i < n && x[i] == blockIdx.x);
    }
    if (threadIdx.x == 0) counts[blockIdx.x] = count;
}
