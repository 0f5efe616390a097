// The plainest draw: a thread makes a whole block of words, and keeps one element of it.
#include "kernels/random/reference.h"
#include "kernels/random/store.cuh"

template <class T, Distribution DISTRIBUTION, int WIDTH>
__global__ void reference(const __grid_constant__ DrawArgs args) {
    i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index >= args.count) return;
    Sample sample = reference_sample(DISTRIBUTION, WIDTH, &args, index);
    static_cast<T *>(args.out)[layout_offset(&args.layout, index)] =
        Draw<T, DISTRIBUTION, WIDTH>::element(sample);
}
