// What a convolution does with a warp's sums, beyond what a gemm does.
#pragma once

#include "kernels/conv/implicit/epilogue.cuh"
#include "kernels/conv/wgmma/args.h"
#include "kernels/gemm/wgmma/scheduler.cuh"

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

// Stands in for gemm's Epilogue when out is no matrix of positions by filters. It stores straight from
// registers: in NCHW, eight lanes have neighbouring positions.
template <typename Tile, typename Sum, typename Out> struct ScatteredOutput {
    const ImplicitArgs &args;

    __device__ void meanwhile(const Work &, int) {}
    __device__ void close() {}

    __device__ void accept(const Sum (&sums)[Tile::BN / 2], const Work &work) {
        const OutputTile<Out> out(args, {work.batch, work.row, work.column});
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
};
