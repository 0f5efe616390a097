// tuned, for a matrix stored by rows: the lanes of a group share LINES rows, and add their sums at the end.
// Short rows get few lanes and long ones a whole block. Each packet of x, which must be contiguous, is loaded
// once for all of a thread's rows.
#include "kernels/gemv/tuned.cuh"

template <typename T, int WIDTH, int LINES, int PACKETS>
__global__ void __launch_bounds__(GEMV_MAX_THREADS, 1) dot_rows(const SplitGemvArgs args) {
    using Sum = Arithmetic<T>;
    using Load = Packet<T, WIDTH>;
    const GemvArgs &gemv = args.gemv;
    const Lines<T, WIDTH> rows = {static_cast<const Load *>(gemv.a), gemv.m, gemv.n / WIDTH,
                                  gemv.row_stride / WIDTH, WIDTH > 1 ? 1 : gemv.column_stride};
    const Lines<T, WIDTH> vector = {static_cast<const Load *>(gemv.x), 1, rows.length, 0, 1};
    const i64 first_row = i64(blockIdx.x) * blockDim.y * LINES + threadIdx.y;
    const int span = blockDim.x * PACKETS;

    let_next_kernel_start(); // add_parts, if there is a split
    Sum sums[LINES] = {};
#pragma unroll 1
    for (i64 first = blockIdx.y * span + threadIdx.x; first < rows.length; first += gridDim.y * span) {
        const Patch<T, WIDTH, LINES, PACKETS> a(rows, first_row, first);
        const Patch<T, WIDTH, 1, PACKETS> x(vector, 0, first);
#pragma unroll
        for (int p = 0; p < PACKETS; p++)
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
#pragma unroll
                for (int l = 0; l < LINES; l++)
                    sums[l] = fma(a(l, p, i), x(0, p, i), sums[l]);
    }

    add_across_warp(sums, 1, blockDim.x);
    if (blockDim.x > WARP_SIZE) {
        __shared__ Sum of_warps[LINES][GEMV_MAX_THREADS / WARP_SIZE];
        const int warps = blockDim.x / WARP_SIZE, first_warp = threadIdx.y * warps;
#pragma unroll
        for (int l = 0; l < LINES; l++)
            if (threadIdx.x % WARP_SIZE == 0) of_warps[l][first_warp + threadIdx.x / WARP_SIZE] = sums[l];
        __syncthreads();
        if (threadIdx.x >= WARP_SIZE) return;
#pragma unroll
        for (int l = 0; l < LINES; l++)
            sums[l] = threadIdx.x < warps ? of_warps[l][first_warp + threadIdx.x] : 0;
        add_across_warp(sums, 1, warps);
    }
    if (threadIdx.x > 0) return;
#pragma unroll
    for (int l = 0; l < LINES; l++)
        deliver<T>(args, first_row + l * blockDim.y, sums[l]);
}
