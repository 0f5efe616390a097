// Draws at the speed of a fill. One Philox block is 16 bytes of f32 or f64, so one store; nothing is read.
//
// An H100 has about 165 issue slots for a warp in the time that its memory takes to write the warp's bytes.
// Philox's 20 wide multiplies take four slots each, and four f32 normals take 70 more, which leaves little
// for bookkeeping. So a thread makes several blocks and tests once, for all of them, whether they are plain
// packets whose counters differ in one word only. Such blocks share three of the multiplies.
#include "kernels/random/store.cuh"

template <class T, Distribution DISTRIBUTION, int WIDTH, int THREADS, int UNROLL>
__global__ void __launch_bounds__(THREADS) philox(const __grid_constant__ DrawArgs args) {
    using This = Draw<T, DISTRIBUTION, WIDTH>;
    constexpr int SPAN = (UNROLL - 1) * THREADS;
    const i64 mine = i64(blockIdx.x) * (THREADS * UNROLL) + threadIdx.x;
    const PhiloxBlock counter = philox_counter(args.first_block + mine);

    if (mine + SPAN < args.packed_blocks && counter.words[2] + SPAN < PHILOX_SUBSEQUENCES) {
        PhiloxProducts products = philox_multiply(counter.words[0], counter.words[2]);
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            const PhiloxBlock block = philox_finish(&args.key, counter, products);
            This::store_packed(args, mine + i * THREADS, This::elements(args, block));
            products.second += philox_multiply(0, THREADS).second;
            asm("" : "+l"(products.second)); // or the compiler turns the sum back into a multiply
        }
    } else {
#pragma unroll 1
        for (i64 number = mine; number <= mine + SPAN; number += THREADS)
            This::store(args, number,
                        This::elements(args, philox_block(&args.key, args.first_block + number)));
    }
}
