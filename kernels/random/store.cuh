// How the kernels turn a block of words into elements of a dtype, and put them in their places.
#pragma once

#include "kernels/prelude.cuh"
#include "kernels/random/sample.h"

template <class T, Distribution DISTRIBUTION, int WIDTH> struct Draw {
    static constexpr int PER_BLOCK = PHILOX_WORDS / WIDTH;
    using Elements = Packet<T, PER_BLOCK>;

    static __device__ T element(Sample sample) {
        if (draws_reals(DISTRIBUTION)) return convert<T>(Either<WIDTH == 1, f32, f64>(sample.real));
        return convert<T>(i64(sample.integer));
    }

    static __device__ Elements elements(const DrawArgs &args, PhiloxBlock block) {
        Sample samples[PER_BLOCK];
        sample_block(DISTRIBUTION, WIDTH, &args.params, block, samples);
        Elements packet;
        for (int i = 0; i < PER_BLOCK; i++)
            packet[i] = element(samples[i]);
        return packet;
    }

    // For a block below args.packed_blocks. Blocks are numbered from the draw's first.
    static __device__ void store_packed(const DrawArgs &args, i64 number, Elements packet) {
        static_cast<Elements *>(args.out)[number] = packet;
    }

    // For any block, even one past the end.
    static __device__ void store(const DrawArgs &args, i64 number, Elements packet) {
        if (number < args.packed_blocks) return store_packed(args, number, packet);
#pragma unroll 1 // one copy of the layout's 64-bit divisions
        for (int i = 0; i < PER_BLOCK; i++) {
            const i64 index = number * PER_BLOCK + i - args.skip;
            if (index >= 0 && index < args.count)
                static_cast<T *>(args.out)[layout_offset(&args.layout, index)] = packet[0];
            for (int j = 1; j < PER_BLOCK; j++) // packet[i] would put the packet in local memory
                packet[j - 1] = packet[j];
        }
    }
};
