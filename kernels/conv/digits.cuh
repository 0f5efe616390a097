// Numbers of mixed radix: how a block's or a position's number becomes its coordinates.
#pragma once

#include "kernels/conv/args.h"
#include "kernels/prelude.cuh"

// Divides n, and returns the remainder.
__device__ inline u32 take_digit(u32 &n, const Divisor &base) {
    const u32 whole = n;
    n = (n + __umulhi(n, base.multiplier)) >> base.shift;
    return whole - n * base.value;
}
