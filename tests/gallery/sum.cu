// The sum of a vector, into a total that starts as zero.
#include "common.cuh"

enum Variant {
    plain,
    kahan,
    // Faults:
    not_atomic,
    one_too_many,
    never_cleared,
    ticket_never_reset,
};

template <Variant VARIANT> __device__ float block_sum(const float *x, int n) {
    float sum = 0, lost = 0;
    for (int i = thread_index(); i < (VARIANT == one_too_many ? n + 1 : n); i += thread_count()) {
        const float term = x[i] - lost, next = sum + term;
        if (VARIANT == kahan) lost = (next - sum) - term;
        sum = next;
    }
    return block_reduce(sum, Add());
}

template <Variant VARIANT> __global__ void atomic_a_block(const float *x, float *total, int n) {
    const float sum = block_sum<VARIANT>(x, n);
    if (threadIdx.x != 0) return;
    if (VARIANT == not_atomic)
        *total += sum;
    else
        atomicAdd(total, sum);
}

__global__ void atomic_an_element(const float *x, float *total, int n) {
    if (thread_index() < n) atomicAdd(total, x[thread_index()]);
}

__global__ void serial(const float *x, float *total, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    *total = sum;
}

// Whether every other block has been here. What thread 0 of each wrote before can then be read.
template <Variant VARIANT> __device__ bool is_last_block(unsigned *ticket) {
    __threadfence();
    const unsigned last = gridDim.x - 1, wrap = VARIANT == ticket_never_reset ? ~0u : last;
    const bool is_last = __syncthreads_or(threadIdx.x == 0 && atomicInc(ticket, wrap) == last);
    __threadfence();
    return is_last;
}

template <Variant VARIANT>
__global__ void last_block_adds(const float *x, float *total, int n, float *partials, unsigned *ticket) {
    float sum = block_sum<plain>(x, n);
    if (threadIdx.x == 0) partials[blockIdx.x] = sum;
    if (!is_last_block<VARIANT>(ticket)) return;
    sum = 0;
    for (int i = threadIdx.x; i < gridDim.x; i += BLOCK)
        sum += __ldcg(&partials[i]);
    sum = block_reduce(sum, Add());
    if (threadIdx.x == 0) *total = sum;
}

__device__ float accumulator;
__device__ unsigned blocks_done;

template <Variant VARIANT> __global__ void through_a_variable(const float *x, float *total, int n) {
    const float sum = block_sum<plain>(x, n);
    if (threadIdx.x == 0) atomicAdd(&accumulator, sum);
    if (is_last_block<plain>(&blocks_done) && threadIdx.x == 0)
        *total = VARIANT == never_cleared ? atomicAdd(&accumulator, 0) : atomicExch(&accumulator, 0);
}
