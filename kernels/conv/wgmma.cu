// The tuned convolution on Hopper's tensor cores: gemm's pipeline and consumers, with a producer that has the
// TMA gather the implicit matrix.
#include "kernels/conv/packed/epilogue.cuh"
#include "kernels/conv/packed/split.cuh"
#include "kernels/conv/wgmma/loader.cuh"
#include "kernels/tile/wgmma/epilogue.cuh"
#include "kernels/tile/wgmma/split_sums.cuh"

// Stands in for gemm's Epilogue when out is no matrix of positions by filters.
template <typename Tile, typename Sum, typename Out> struct ScatteredOutput {
    const ImplicitArgs &args;

    __device__ void meanwhile(const Work &, int) {}
    __device__ void close() {}
    __device__ void accept(const Sum (&sums)[Tile::BN / 2], const Work &strip) {
        scatter_strip<Out>(sums, args, strip);
    }
};

template <typename Tile, typename Sums, ConvOutput OUTPUT>
__device__ auto output_of(const WgmmaConvArgs &args) {
    using Sum = typename Sums::Sum;
    using Out = typename Sums::Out;
    if constexpr (OUTPUT == CONV_OUT_SCATTERED)
        return ScatteredOutput<Tile, Sum, Out>{args.implicit};
    else
        return Epilogue < Tile, Sums, Out, OUTPUT == CONV_OUT_BY_TMA ? WGMMA_OUT_ROWS : WGMMA_OUT_ELEMENTS,
               false > (args.matrix, args.out, args.streams_out);
}

template <typename Tile, typename Sums, ConvOutput OUTPUT>
__device__ void consume_tiles(Pipeline<Tile> &pipeline, const WgmmaConvArgs &args) {
    auto output = output_of<Tile, Sums, OUTPUT>(args);
    pipeline.for_each_work([&](const Work &work) {
        const Work strip = pipeline.own_strip(work);
        Sums sums;
        pipeline.consume(work.depth / Sums::BK, sums, [&](int left) { output.meanwhile(strip, left); });
        sums.finish();
        if constexpr (Sums::SPLIT)
            if (strip.row < args.matrix.m)
                finish_split(sums.values, sums.cross, args.implicit, args.rows, strip);
        if (Tile::is_whole(work)) {
            add_bias<typename Sums::Out>(sums.values, args.implicit.conv, strip);
            output.accept(sums.values, strip);
        } else if (strip.row < args.matrix.m) {
            store_partials(sums.values, args.implicit.schedule, strip);
        }
    });
    output.close();
}

// In is f16, bf16, i8, f32 for TF32, or SplitF32.
template <typename In, typename Tile, ConvOutput OUTPUT>
__global__ void __launch_bounds__(Tile::THREADS, 1) wgmma_conv(const __grid_constant__ WgmmaConvArgs args) {
    using Sums = Either<is_same<In, SplitF32>, SplitSums<Tile>, PlainSums<Tile, In>>;
    run_block<Tile, 2 * Sums::REGISTERS>(
        args.setup, args.implicit.schedule,
        [&](Pipeline<Tile> &pipeline) { produce_windows<Tile, Sums::BK>(pipeline, args); },
        [&](Pipeline<Tile> &pipeline) { consume_tiles<Tile, Sums, OUTPUT>(pipeline, args); },
        [&](int operand) {
            if (elected()) tma_prefetch_map(operand ? args.w : args.x);
        });
}
