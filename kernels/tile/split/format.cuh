// How precision "split" stores an f32 for the tensor cores: as two f16 with 11 bits each,
//
//   x * 2^scale = high + low / 2^11.
//
// f16 has a narrow range, so each row of a and column of b has its own scale, which puts its largest element
// between 2^13 and 2^15. Elements down to 2^-27 of that one keep their precision, and smaller ones lose some.
// A line of 128 bytes holds the high halves of 32 elements, and then their low halves.
//
// A product then takes three of f16: high * high, and the cross terms high * low and low * high. The fourth
// is below f32's precision. Tensor cores truncate their sums, which is an error that would grow with k. So
// the leading products start from zero every few terms, and join the total by an ordinary addition. The cross
// terms weigh 2^-11, so they may stay in the tensor cores throughout.
#pragma once

#include "kernels/prelude.cuh"
#include "kernels/tile/pack_args.h"

struct SplitF32 {
    f16 high, low;
};

constexpr int SPLIT_LINE = LINE_BYTES / sizeof(SplitF32);
constexpr f32 LOW_WEIGHT = 1 << 11;
constexpr f32 SMALLEST_HIGH = 0x1p-14f; // that is a normal f16

// Even, and at most 126: then 2^scale is a float, and so is the square root of two scales' product.
__device__ inline int scale_of(Magnitudes row) {
    return min(127 + 14 - int(row.largest >> 23), 126) & ~1;
}

__device__ inline f32 power_of_two(int exponent) {
    return __int_as_float((127 + exponent) << 23);
}

// Whether the high half of some element is a subnormal f16. Such an element is off by up to 2^-36, as scaled.
__device__ inline bool loses_bits(Magnitudes row) {
    const f32 smallest = __uint_as_float(-row.negated_smallest) * power_of_two(scale_of(row));
    return (row.largest != 0) & (smallest < SMALLEST_HIGH);
}

template <int N> struct SplitRun { Packet<f16, N> highs, lows; };

// `factor` is 2^scale.
template <int N> __device__ SplitRun<N> split(const Packet<f32, N> &run, f32 factor) {
    SplitRun<N> halves;
#pragma unroll
    for (int i = 0; i < N; i++) {
        const f32 scaled = run[i] * factor;
        halves.highs[i] = narrow<f16>(scaled);
        halves.lows[i] = narrow<f16>((scaled - widen(halves.highs[i])) * LOW_WEIGHT);
    }
    return halves;
}
