// In channels-last every lane wants other filters. Loaded straight from w, each tap would cost a warp 32
// requests, more in all than its patch does. So the block reads its filters once, in order, and turns them in
// shared memory.
#pragma once

#include "kernels/conv/depthwise/slide.cuh"

// LANES neighbouring threads take neighbouring channels of one patch, CHANNELS each.
template <typename T, int LANES, int CHANNELS, int TAPS> struct SharedFilters {
    using Sum = Arithmetic<T>;

    Packet<Sum, CHANNELS> turned[LANES][TAPS | 1]; // an odd pitch spreads the lanes over the banks

    // Gives each of the block's sliders its filters and their bias, with a barrier on the way. The block's
    // filters start at number `first`.
    template <int THREADS, class Thread>
    __device__ void hand_out(Thread &thread, const ConvArgs &conv, u32 first) {
        const u32 lane = threadIdx.x % LANES, filters = u32(conv.groups) * u32(conv.filters);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            thread.bias[c] = bias_of<Sum, T>(conv, min(first + lane * CHANNELS + c, filters - 1));
        turn<THREADS>(static_cast<const T *>(conv.w.data) + i64(first) * TAPS,
                      min(filters - first, LANES * CHANNELS));
        __syncthreads();
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            const Packet<Sum, CHANNELS> weights = turned[lane][tap];
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                thread.weights[tap][c] = weights[c];
        }
    }

    // All of the loads come first, so that the block waits for memory only once.
    template <int THREADS> __device__ void turn(const T *w, u32 filters) {
        constexpr u32 COUNT = LANES * CHANNELS * TAPS, PASSES = ceil_div(COUNT, THREADS);
        T loaded[PASSES];
#pragma unroll
        for (u32 pass = 0, i = threadIdx.x; pass < PASSES; pass++, i += THREADS)
            loaded[pass] = load_or_zero(i < filters * TAPS, w + i);
#pragma unroll
        for (u32 pass = 0, i = threadIdx.x; pass < PASSES; pass++, i += THREADS)
            if (i < COUNT)
                turned[i / TAPS / CHANNELS][i % TAPS][i / TAPS % CHANNELS] = convert<Sum>(loaded[pass]);
    }
};
