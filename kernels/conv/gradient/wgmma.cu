// The tuned gradient of the weights on Hopper's tensor cores. Both operands are rows of channels, so both are
// MN-major: a panel is 64 filters of dy, or 64 channels of one tap of x, and its lines are positions.
//
// A 1x1 layer in NCHW is read where it lies instead, with both operands K-major.
//
// With precision "split" a panel has 32 lines of high halves and then their low halves. The sums stay scaled
// until finish.cu.
#include "kernels/conv/gradient/weight_args.h"
#include "kernels/conv/wgmma/loader.cuh"
#include "kernels/tile/store.cuh"
#include "kernels/tile/wgmma/split_sums.cuh"

template <typename Tile, int BK>
__device__ void produce_positions(Pipeline<Tile> &pipeline, const WgmmaWeightGradArgs &args) {
    constexpr int WIDTH = LINE_BYTES / sizeof(f16), PANELS = Tile::BN / WIDTH, HALVES = WIDTH / BK;
    const GemmArgs &gemm = args.work.gemm;
    pipeline.for_each_work([&](const Work &work) {
        const int first_filter = work.batch * int(gemm.m) + work.row;
        int channels[PANELS];
        TapOffsets taps[PANELS];
#pragma unroll
        for (int i = 0; i < PANELS; i++) {
            u32 tap = min(work.column + i * WIDTH, int(gemm.n) - 1) / WIDTH;
            channels[i] = work.batch * args.rows.length + take_digit(tap, args.rows.lines) * WIDTH;
            taps[i] = TapOffsets::of(args.windows, tap);
        }

        pipeline.produce(ceil_div(work.depth, BK), Tile::BM + Tile::BN, [&](int step, Stage stage) {
            const int position = work.first_k + step * BK;
            const WindowStart start(args.windows, args.outputs, position);
#pragma unroll
            for (int half = 0; half < HALVES; half++) {
                const u32 lines = half * BK * LINE_BYTES;
#pragma unroll
                for (int i = 0; i < Tile::BM; i += WIDTH)
                    tma_load(stage.a + lines + i * LINE_BYTES, stage.full, args.dy,
                             first_filter + i + half * args.dy_lows, position, 0);
#pragma unroll
                for (int i = 0; i < PANELS; i++)
                    start.load(stage.b + lines + i * Tile::PANEL_BYTES, stage.full, args.x, taps[i],
                               channels[i] + half * args.x_lows);
            }
        });
    });
    pipeline.close();
}

// k goes through each sample's plane in whole lines, of which the TMA fills the last with zeros.
template <typename Tile, int BK>
__device__ void produce_planes(Pipeline<Tile> &pipeline, const WgmmaWeightGradArgs &args) {
    const GemmArgs &gemm = args.work.gemm;
    pipeline.for_each_work([&](const Work &work) {
        const int first_filter = work.batch * int(gemm.m) + work.row;
        const int first_channel = work.batch * int(gemm.n) + work.column;
        pipeline.produce(work.depth / BK, Tile::BM + args.setup.b_lines, [&](int step, Stage stage) {
            u32 sample = work.first_k / BK + step;
            const int position = take_digit(sample, args.rows.lines) * BK;
            tma_load(stage.a, stage.full, args.dy, position, first_filter, sample);
            tma_load(stage.b, stage.full, args.x, position, first_channel, sample);
        });
    });
    pipeline.close();
}

template <typename Tile, typename Sums>
__device__ void consume_tiles(Pipeline<Tile> &pipeline, const WgmmaWeightGradArgs &args) {
    using Out = typename Sums::Out;
    const GemmArgs &gemm = args.work.gemm;
    pipeline.for_each_work([&](const Work &work) {
        Sums sums;
        pipeline.consume(ceil_div(work.depth, Sums::BK), sums, [](int) {});
        sums.finish();
        const Work strip = pipeline.own_strip(work);
        if (strip.row >= gemm.m) return;
        if (Tile::is_whole(work))
            store_strip(sums.values, Product<Out, Out, f32>(gemm, work.batch), strip.row, strip.column);
        else
            store_partials(sums.values, args.work.schedule, strip);
    });
}

// In is f16, bf16 or SplitF32.
template <typename In, typename Tile>
__global__ void __launch_bounds__(Tile::THREADS, 1)
    wgmma_weight_grad(const __grid_constant__ WgmmaWeightGradArgs args) {
    using Sums = Either<is_same<In, SplitF32>, SplitSums<Tile>, PlainSums<Tile, In>>;
    run_block<Tile, Sums::REGISTERS, 56>(
        args.setup, args.work.schedule,
        [&](Pipeline<Tile> &pipeline) {
            if constexpr (Tile::A == MAJOR_K)
                produce_planes<Tile, Sums::BK>(pipeline, args);
            else
                produce_positions<Tile, Sums::BK>(pipeline, args);
        },
        [&](Pipeline<Tile> &pipeline) { consume_tiles<Tile, Sums>(pipeline, args); },
        [&](int operand) {
            if (elected()) tma_prefetch_map(operand ? args.dy : args.x);
        });
}
