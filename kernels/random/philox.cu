// Draws at the speed of a fill. One Philox block is 16 bytes of f32 or f64, and so one store; nothing is
// read.
//
// An H100 can issue about 160 instructions in the time that its memory takes to write those bytes. Philox
// needs 40 and four f32 normals about 85 more, which leaves little for bookkeeping: so a thread makes several
// blocks, and tests once, for all of them, whether they are plain packets.
#include "kernels/random/store.cuh"

template <class T, Distribution DISTRIBUTION, int WIDTH, int THREADS, int UNROLL>
__global__ void __launch_bounds__(THREADS) philox(const __grid_constant__ DrawArgs args) {
    using This = Draw<T, DISTRIBUTION, WIDTH>;
    auto make = [&](i64 number) {
        return This::elements(args, philox_block(&args.key, args.first_block + number));
    };

    i64 start = i64(blockIdx.x) * (THREADS * UNROLL), mine = start + threadIdx.x;
    if (start + THREADS * UNROLL <= args.packed_blocks) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            This::store_packed(args, mine + i * THREADS, make(mine + i * THREADS));
    } else {
#pragma unroll 1
        for (int i = 0; i < UNROLL; i++)
            This::store(args, mine + i * THREADS, make(mine + i * THREADS));
    }
}
