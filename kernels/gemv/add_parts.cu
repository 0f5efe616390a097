// The second half of a split: blockDim.x lanes, at most a warp, add up a row's parts. The order of the
// additions is fixed, so a result has the same bits on every run, which atomics would not give.
#include "kernels/gemv/tuned.cuh"

template <typename T> __global__ void add_parts(const SplitGemvArgs args) {
    using Sum = Arithmetic<T>;
    constexpr int PARTS = 16;
    const Lines<Sum, 1> rows = {static_cast<const Packet<Sum, 1> *>(args.parts), args.gemv.m, args.splits,
                                args.splits, 1};
    const i64 row = i64(blockIdx.x) * blockDim.y + threadIdx.y;

    Sum sum[1] = {};
    for (int first = threadIdx.x; first < args.splits; first += blockDim.x * PARTS) {
        const Patch<Sum, 1, 1, PARTS, 0> parts(rows, row, first);
#pragma unroll
        for (int p = 0; p < PARTS; p++)
            sum[0] += parts(0, p, 0);
    }
    add_across_warp(sum, 1, blockDim.x);
    if (threadIdx.x == 0 && row < args.gemv.m) Operands<T>{args.gemv}.store(row, sum[0]);
}
