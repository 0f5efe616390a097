// What a convolution does with a warp's sums, beyond what a gemm does.
#pragma once

#include "kernels/conv/implicit/epilogue.cuh"
#include "kernels/conv/wgmma/args.h"
#include "kernels/gemm/wgmma/scheduler.cuh"
#include "kernels/ptx/fragments.cuh"

template <typename Out, typename Sum, int COUNT>
__device__ void add_bias(Sum (&sums)[COUNT], const ConvArgs &conv, const Work &work) {
    if (!conv.bias) return;
    const int last = int(conv.filters) - 1;
#pragma unroll
    for (int i = 0; i < COUNT; i += i % 2 ? 3 : 1) { // sums i and i + 2 are in one column
        const int filter = work.batch * int(conv.filters) + min(work.column + fragment_column(i), last);
        const Sum bias = bias_of<Sum, Out>(conv, filter);
        sums[i] += bias;
        sums[i + 2] += bias;
    }
}

// Transposes the 2 x 2 words of two lanes that are `distance` apart.
__device__ inline void trade(u32 &first, u32 &second, int distance) {
    const bool later = lane_index() & distance;
    const u32 other = __shfl_xor_sync(FULL_WARP, later ? first : second, distance);
    first = later ? other : first;
    second = later ? second : other;
}

// Stands in for gemm's Epilogue when out is no matrix of positions by filters. It stores straight from
// registers: in NCHW, eight lanes have neighbouring positions.
template <typename Tile, typename Sum, typename Out> struct ScatteredOutput {
    const ImplicitArgs &args;

    __device__ void meanwhile(const Work &, int) {}
    __device__ void close() {}

    __device__ void accept(const Sum (&sums)[Tile::BN / 2], const Work &work) {
        const OutputTile<Out> out(args, {work.batch, work.row, work.column});
        if constexpr (is_half<Out>)
            if (args.packets == CONV_PACKETS_OF_POSITIONS) return store_fours(sums, out, work);
#pragma unroll
        for (int first = 0; first < 4; first += 2) {
            const int row = warp_index() * WGMMA_WARP_ROWS + fragment_row(first);
            const int columns = row < out.rows ? out.columns : 0;
            const Position position = Position::of(args, work.row + row);
#pragma unroll
            for (int i = first; i < Tile::BN / 2; i += i % 2 ? 3 : 1)
                if (fragment_column(i) < columns)
                    out.at(position, fragment_column(i)) = convert<Out>(sums[i]);
        }
    }

    // Sixteen-bit results would fill only half of each sector. So the lanes of four neighbouring rows trade
    // their 2 x 2 sums, in two exchanges, for four neighbouring rows of one column.
    __device__ void store_fours(const Sum (&sums)[Tile::BN / 2], const OutputTile<Out> &out,
                                const Work &work) {
        const int lane = lane_index();
        const bool right = lane & 4, lower = lane & 8; // which of the 2 x 2 this lane collects
        const int row = warp_index() * WGMMA_WARP_ROWS + 8 * lower + lane / 16 * 4;
        const int columns = row < out.rows ? out.columns : 0;
        const Position position = Position::of(args, work.row + row);
#pragma unroll
        for (int i = 0; i < Tile::BN / 2; i += 4) {
            u32 first = narrow_pair<Out>(sums[i], sums[i + 2]),
                second = narrow_pair<Out>(sums[i + 1], sums[i + 3]);
            trade(first, second, 4);
            u32 uppers = __byte_perm(first, second, 0x5410), lowers = __byte_perm(first, second, 0x7632);
            trade(uppers, lowers, 8);
            const int column = fragment_column(i) + right;
            if (column < columns)
                reinterpret_cast<Packet<u32, 2> &>(out.at(position, column)) = {uppers, lowers};
        }
    }
};
