// The end of a tile with precision "split". See kernels/gemm/wgmma/split_sums.cuh.
#pragma once

#include "kernels/conv/implicit/indices.cuh"
#include "kernels/conv/wgmma/args.h"
#include "kernels/gemm/wgmma/split_sums.cuh"

// The f32 operands, as the matrices that sum_in_f64 takes. Their k is the pipeline's, with zeros at the end
// of each row's last line.
struct Unpacked {
    const WgmmaConvArgs &args;
    const Work &work;

    __device__ bool locate(u32 k, Tap &tap) const {
        u32 row = (work.first_k + k) / SPLIT_LINE;
        const u32 in_row = take_digit(row, args.lines) * SPLIT_LINE + k % SPLIT_LINE;
        tap = Tap::of(args.implicit, row * args.length + in_row);
        return in_row < args.length;
    }
};

// A lane asks for only two rows, one in each half of the warp's.
struct UnpackedInputs : Unpacked {
    Position halves[2];

    __device__ f32 at_or_zero(int row, int k) const {
        const ConvArgs &conv = args.implicit.conv;
        const f32 *x =
            static_cast<f32 *>(conv.x.data) + work.batch * conv.channels * conv.x.strides[CONV_CHANNEL];
        const Position position = row < WGMMA_WARP_ROWS / 2 ? halves[0] : halves[1];
        Tap tap;
        return locate(k, tap) && !(position.outside & tap.bits) ? x[position.x_offset + tap.x_offset] : 0;
    }
};

struct UnpackedFilters : Unpacked {
    __device__ f32 at_or_zero(int k, int column) const {
        const ConvArgs &conv = args.implicit.conv;
        const u32 filters = u32(conv.filters),
                  filter = work.batch * filters + min(work.column + column, filters - 1);
        Tap tap;
        const f32 *w = static_cast<f32 *>(conv.w.data);
        return locate(k, tap) ? w[filter * u32(conv.w.strides[CONV_OUTER]) + tap.w_offset] : 0;
    }
};

// Undoes the scales, and starts again in f64 if any sum of the warp is in doubt.
template <typename Tile>
__device__ void finish_sums(SplitSums<Tile> &sums, const WgmmaConvArgs &args, const Work &work) {
    wgmma_pin(sums.cross);
    const ImplicitArgs &implicit = args.implicit;
    const u32 row = work.row + warp_index() * WGMMA_WARP_ROWS;
    if (row >= implicit.positions) return;
    u32 sample = row + lane_index();
#pragma unroll
    for (int a = 0; a < CONV_AXES; a++)
        take_digit(sample, implicit.outputs[a]);
    const int filters = int(implicit.conv.filters);
    const bool sure =
        sums.unscale(Scaling::of(args.samples, sample, int(implicit.conv.batch), work.depth),
                     args.filters + work.batch * filters + work.column, filters - work.column, work.depth);
    if (__all_sync(FULL_WARP, sure)) return;
    const UnpackedInputs x = {
        {args, work},
        {Position::of(implicit, row + fragment_row(0)), Position::of(implicit, row + fragment_row(2))}};
    sum_in_f64(sums.values, x, UnpackedFilters{{args, work}}, work.depth);
}

template <typename Tile, typename In>
__device__ void finish_sums(PlainSums<Tile, In> &sums, const WgmmaConvArgs &, const Work &) {
    wgmma_pin(sums.values);
}
