// The second half of a split: blockDim.x lanes, at most a warp, add up a row's parts. The order of the
// additions is fixed, so a result has the same bits on every run, which atomics would not give.
// It is launched early, and so is waiting when the parts are done.
#include "kernels/gemv/tuned.cuh"

template <typename T> __global__ void add_parts(const SplitGemvArgs args) {
    using Sum = Arithmetic<T>;
    const i64 row = i64(blockIdx.x) * blockDim.y + threadIdx.y;
    const Sum *parts = static_cast<const Sum *>(args.parts) + min(row, args.gemv.m - 1) * args.splits;

    wait_for_previous_kernel();
    Sum sum[1] = {};
    for (int first = threadIdx.x; first < args.splits; first += blockDim.x * GEMV_PARTS_A_LANE) {
        Sum loaded[GEMV_PARTS_A_LANE];
#pragma unroll
        for (int i = 0, part = first; i < GEMV_PARTS_A_LANE; i++, part += blockDim.x)
            loaded[i] = part < args.splits ? parts[part] : 0;
#pragma unroll
        for (int i = 0; i < GEMV_PARTS_A_LANE; i++)
            sum[0] += loaded[i];
    }
    add_across_warp(sum, 1, blockDim.x);
    if (threadIdx.x == 0 && row < args.gemv.m) Operands<T>{args.gemv}.store(row, sum[0]);
}
