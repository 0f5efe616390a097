// What tuned's kernels share.
//
// Memory answers after about 600 ns, so to deliver 3 TB/s it needs 2 MB of requests at all times, and more to
// even out its bursts. A thread for each row rarely asks for that much. These kernels spread every shape over
// the whole GPU, and each thread loads a patch of the matrix before it uses any of it.
//
// They see the matrix as lines (rows or columns, whichever way it is stored) cut into packets of WIDTH
// elements. blockDim.x lanes lie side by side along a line, and blockDim.y such groups take neighbouring
// lines. Both are powers of two. When that leaves too few blocks, gridDim.y blocks take turns at each sum.
#pragma once

#include "kernels/gemv/operands.cuh"
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/global.cuh"

// The matrix by lines. `length` and both strides count packets.
template <typename T, int WIDTH> struct Lines {
    const Packet<T, WIDTH> *data;
    i64 count, length;
    i64 line_stride, packet_stride;
};

// A thread's LINES x PACKETS packets, a block's height and width apart. What lies past an edge is zero.
template <typename T, int WIDTH, int LINES, int PACKETS> struct Patch {
    // Narrow packets mean lines that straddle sectors and cache lines. Memory serves those better in bulk.
    static constexpr Fetch FETCH = sizeof(T) * WIDTH < 16 ? Fetch::AROUND : Fetch::SECTORS;
    Packet<T, WIDTH> packets[LINES][PACKETS];

    __device__ Patch(const Lines<T, WIDTH> &lines, i64 first_line, i64 first_packet) {
        const int lines_left = min(lines.count - first_line, i64(highest<int>));
        const int packets_left = min(lines.length - first_packet, i64(highest<int>));
        const auto *line = lines.data + first_line * lines.line_stride + first_packet * lines.packet_stride;
#pragma unroll
        for (int l = 0; l < LINES; l++, line += blockDim.y * lines.line_stride) {
            const auto *from = line;
#pragma unroll
            for (int p = 0; p < PACKETS; p++, from += blockDim.x * lines.packet_stride)
                packets[l][p] = load_or_zero<FETCH>(
                    int(l * blockDim.y) < lines_left && int(p * blockDim.x) < packets_left, from);
        }
    }

    __device__ Arithmetic<T> operator()(int line, int packet, int element) const {
        return convert<Arithmetic<T>>(packets[line][packet][element]);
    }
};

// Adds up the values of a warp's threads whose numbers differ only in the bits from `low` up to below `high`,
// which are powers of two. All of them get the totals.
template <int COUNT, typename Sum> __device__ void add_across_warp(Sum (&sums)[COUNT], int low, int high) {
    for (int distance = low; distance < min(high, WARP_SIZE); distance *= 2)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] += __shfl_xor_sync(FULL_WARP, sums[i], distance);
}

// Stores a block's sum for one row: as the result, or as its part of it.
template <typename T> __device__ void deliver(const SplitGemvArgs &args, i64 row, Arithmetic<T> sum) {
    if (row >= args.gemv.m) return;
    if (args.parts)
        static_cast<Arithmetic<T> *>(args.parts)[row * args.splits + blockIdx.y] = sum;
    else
        Operands<T>{args.gemv}.store(row, sum);
}
