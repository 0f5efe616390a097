// The operands of a gemv, as a kernel sees them. Strides and scaling are settled here, so that each kernel
// can be about its own idea.
#pragma once

#include "kernels/gemv/args.h"
#include "kernels/prelude.cuh"

template <typename T> struct Operands {
    const GemvArgs &args;

    __device__ const T &a(i64 row, i64 column) const {
        return static_cast<const T *>(args.a)[row * args.row_stride + column * args.column_stride];
    }

    __device__ const T &x(i64 column) const { return static_cast<const T *>(args.x)[column * args.x_stride]; }

    // With beta = 0 the old value is not read: it may be NaN.
    template <typename Sum> __device__ void store(i64 row, Sum sum) const {
        T &y = static_cast<T *>(args.y)[row * args.y_stride];
        Sum value = Sum(args.alpha) * sum;
        if (args.beta != 0) value = fma(Sum(args.beta), convert<Sum>(y), value);
        y = convert<T>(value);
    }
};

// For the kernels that give each row a thread. The last block may reach past the matrix.
__device__ inline i64 row_of_thread() {
    return i64(blockIdx.x) * blockDim.x + threadIdx.x;
}
