// The second pass of a draw that cuRAND has no call for: it made the words, and each thread shapes a block.
#include "kernels/random/store.cuh"

template <class T, Distribution DISTRIBUTION, int WIDTH>
__global__ void transform(const __grid_constant__ DrawArgs args) {
    using This = Draw<T, DISTRIBUTION, WIDTH>;
    i64 number = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (number * This::PER_BLOCK >= args.count) return;
    auto words = reinterpret_cast<const Packet<PhiloxBlock, 1> *>(args.blocks)[number];
    This::store(args, number, This::elements(args, words[0]));
}
