// The tuned convolution on the tensor cores of every GPU but Hopper: gemm's main loop, with loaders that find
// each tap in x and in w.
#include "kernels/conv/mma/args.h"
#include "kernels/conv/mma/loader.cuh"
#include "kernels/conv/packed/epilogue.cuh"
#include "kernels/conv/packed/split.cuh"
#include "kernels/tile/mainloop.cuh"
#include "kernels/tile/mma/sums.cuh"

template <typename Out, typename Sum, int COUNT>
__device__ void store_outputs(Sum (&sums)[COUNT], const MmaConvArgs &args, const Work &strip,
                              const Position *positions) {
    add_bias<Out>(sums, args.implicit.conv, strip);
    if (!args.out_has_chunks) return scatter_strip<Out>(sums, args.implicit, strip);
    const OutputTile<Out> out(args.implicit, {strip.batch, strip.row, strip.column});
    store_chunks<Out>(sums, out.rows, out.columns, [&](int row) { return &out.at(positions[row], 0); });
}

// In is f16, bf16, i8, f32 for TF32, or SplitF32.
template <typename Tile, int RESIDENT, typename In>
__global__ void __launch_bounds__(Tile::THREADS, RESIDENT)
    mma_conv(const __grid_constant__ MmaConvArgs args) {
    const ImplicitArgs &implicit = args.implicit;
    const Work work = Tile::own_work(implicit.schedule, args.packed.depth);
    const Position *positions = share_positions<Tile::BM, Tile::THREADS>(args.packed, work.row);

    MmaSums<Tile, In> sums;
    TapLoader<Tile, In, Tile::BM, PositionRows> x(args.packed, work, positions);
    TapLoader<Tile, In, Tile::BN, FilterRows> w(args.packed, work);
    mma_mainloop<!is_same<In, SplitF32>>(sums, x, w, work.depth); // "split" has no registers to spare

    Tile::for_each_strip(work, implicit.positions, implicit.conv.filters, [&](int i, const Work &strip) {
        if constexpr (is_same<In, SplitF32>) {
            sums.add_cross_terms(i);
            finish_split(sums.values[i], sums.cross[i], implicit, args.rows, strip);
        }
        if (work.partial < 0)
            store_outputs<OutOf<In>>(sums.values[i], args, strip, positions + (strip.row - work.row));
        else
            store_partials(sums.values[i], implicit.schedule, strip);
    });
}
