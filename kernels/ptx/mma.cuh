// A warp's matrix multiply on the f64 tensor cores (sm_90). It rounds as a chain of FMAs does.
#pragma once

#include "kernels/prelude.cuh"

// Adds a 16 x 4 matrix times a 4 x 8 one to 16 x 8 sums. With g = lane / 4 and t = lane % 4, a lane holds
//
//     a_top, a_bottom   rows g and g + 8 of a, at k = t
//     b                 column g of b, at k = t
//     top, bottom       columns 2t and 2t + 1 of rows g and g + 8 of the sums
__device__ inline void mma_m16n8k4(f64 *top, f64 *bottom, f64 a_top, f64 a_bottom, f64 b) {
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
                 "{%0, %1, %2, %3};"
                 : "+d"(top[0]), "+d"(top[1]), "+d"(bottom[0]), "+d"(bottom[1])
                 : "d"(a_top), "d"(a_bottom), "d"(b));
}
