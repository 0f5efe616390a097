// tuned, for a matrix stored by columns: a thread owns the outputs under its packets, and adds to them its
// share of the columns, each scaled by an element of x. The block's groups add their sums at the end.
#include "kernels/gemv/tuned.cuh"

template <typename T, int WIDTH, int LINES, int PACKETS>
__global__ void __launch_bounds__(GEMV_MAX_THREADS, 1) add_columns(const SplitGemvArgs args) {
    using Sum = Arithmetic<T>;
    const GemvArgs &gemv = args.gemv;
    const Lines<T, WIDTH> columns = {static_cast<const Packet<T, WIDTH> *>(gemv.a), gemv.n, gemv.m / WIDTH,
                                     gemv.column_stride / WIDTH, WIDTH > 1 ? 1 : gemv.row_stride};
    const Lines<T, 1> vector = {static_cast<const Packet<T, 1> *>(gemv.x), gemv.n, 1, gemv.x_stride, 0};
    const i64 first_packet = i64(blockIdx.x) * blockDim.x * PACKETS;
    const int span = blockDim.y * LINES;

    let_next_kernel_start(); // add_parts, if there is a split
    Sum sums[PACKETS * WIDTH] = {};
#pragma unroll 1
    for (i64 first = blockIdx.y * span + threadIdx.y; first < columns.count; first += gridDim.y * span) {
        const Patch<T, WIDTH, LINES, PACKETS> a(columns, first, first_packet + threadIdx.x);
        const Patch<T, 1, LINES, 1> x(vector, first, 0);
#pragma unroll
        for (int l = 0; l < LINES; l++)
#pragma unroll
            for (int i = 0; i < PACKETS * WIDTH; i++)
                sums[i] = fma(a(l, i / WIDTH, i % WIDTH), x(l, 0, 0), sums[i]);
    }

    // Groups that share a warp add up by shuffles. Each team, a warp or else a wider group, then leaves a
    // copy of the block's outputs in shared memory.
    add_across_warp(sums, blockDim.x, WARP_SIZE);
    Sum *copies = &shared_memory<Sum>();
    const int thread = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
    const int team_size = max(int(blockDim.x), WARP_SIZE), outputs = blockDim.x * PACKETS * WIDTH;
    if (thread % team_size < blockDim.x) {
        Sum *copy = copies + thread / team_size * outputs;
#pragma unroll
        for (int i = 0; i < PACKETS * WIDTH; i++)
            copy[(i / WIDTH * blockDim.x + threadIdx.x) * WIDTH + i % WIDTH] = sums[i];
    }
    __syncthreads();
    for (int output = thread; output < outputs; output += threads) {
        Sum total = 0;
        for (int team = 0; team < threads / team_size; team++)
            total += copies[team * outputs + output];
        deliver<T>(args, first_packet * WIDTH + output, total);
    }
}
