// The tuned gemm on Hopper's tensor cores. The warps of a block have different jobs: one thread of the last
// warpgroup keeps a ring of stages full through the TMA, and the other warpgroups do nothing but multiply and
// write results. With a 128 x 256 tile, a stage of 48 KiB keeps the tensor cores busy for 1024 cycles.
#include "kernels/gemm/bias.cuh"
#include "kernels/tile/split/finish.cuh"
#include "kernels/tile/split/residues.cuh"
#include "kernels/tile/store.cuh"
#include "kernels/tile/wgmma/epilogue.cuh"
#include "kernels/tile/wgmma/exchange.cuh"
#include "kernels/tile/wgmma/last_strip.cuh"
#include "kernels/tile/wgmma/loader.cuh"
#include "kernels/tile/wgmma/promoted_sums.cuh"
#include "kernels/tile/wgmma/split_sums.cuh"
#include "kernels/tile/wgmma/transposing_sums.cuh"

template <typename Tile, int BK>
__device__ void produce_tiles(Pipeline<Tile> &pipeline, const WgmmaArgs &args) {
    using Cluster = typename Tile::Cluster;
    const WgmmaSetup &setup = args.setup;
    const Sharers of_a = sharers_of_a<Cluster>(), of_b = sharers_of_b<Cluster>();
    u32 stages_with_b = 0; // that hold this column's
    pipeline.for_each_work([&](const Work &work) {
        const int a_batch = setup.a_repeats ? 0 : work.batch, b_batch = setup.b_repeats ? 0 : work.batch;
        const int steps = ceil_div(u32(work.depth), BK);
        if (!setup.keeps_b || work.row < Cluster::M * setup.rows) stages_with_b = 0;
        const bool needs_b = !Tile::PERSISTENT || stages_with_b < setup.stages;
        stages_with_b += needs_b ? steps : 0;
        pipeline.produce(steps, setup.a_lines + (needs_b ? setup.b_lines : 0), [&](int step, Stage stage) {
            const int k = work.first_k + step * BK;
            load_operand<Tile::A, BK>(of_a, stage.a, stage.full, args.a, setup.a_lines, a_batch, work.row, k);
            if (needs_b)
                load_operand<Tile::B, BK>(of_b, stage.b, stage.full, args.b, setup.b_lines, b_batch,
                                          work.column, k);
        });
    });
    pipeline.close();
}

// For a tile whose depth the blocks of a cluster share.
template <typename Out, typename Tile, typename Sum, int COUNT>
__device__ void store_shared_tile(const Pipeline<Tile> &pipeline, const Sum (&sums)[COUNT],
                                  const ScheduledGemmArgs &args, const Work &work) {
    const Product<Out, Out, Sum> product(args.gemm, work.batch);
    const int rows = int(args.gemm.m) - work.row;
    add_across_cluster(pipeline, sums, rows, [&](int row, int column, const Packet<Sum, 4> &totals) {
        const Work corner = work.from(row, column);
        Sum *const partials = static_cast<Sum *>(args.schedule.partials);
        if (Tile::is_whole(work))
            product.store_packet(corner.row, corner.column, &totals[0]);
        else
            *reinterpret_cast<Packet<Sum, 4> *>(partials + corner.partial) = totals;
    });
}

template <typename Tile, typename Sums, typename Out, typename Output, bool BIASED>
__device__ void consume_tiles(Pipeline<Tile> &pipeline, const WgmmaArgs &args) {
    constexpr bool SHARES_K = Tile::Cluster::K > 1;
    constexpr bool IS_LAST = Tile::JOBS == WGMMA_ONE_TILE && !SHARES_K && Output::SUITS_LAST_STRIP;
    const GemmArgs &gemm = args.work.gemm;
    Output output(gemm, args.c, args.streams_c);
    if constexpr (Sums::PROMOTED) Sums::give_first_turn();
    pipeline.for_each_work([&](const Work &work) {
        const Work strip = pipeline.own_strip(work);
        RowBias<Out> bias;
        if constexpr (BIASED) bias.load(args.finish, gemm, strip);
        LastStrip<Out, typename Sums::Sum, Tile::BN / 2> last;
        if constexpr (IS_LAST) last.aim(gemm, strip);
        Sums sums;
        if constexpr (Sums::PROMOTED) sums.open(gemm, strip);
        pipeline.consume(ceil_div(u32(work.depth), Sums::BK), sums,
                         [&](int steps_left) { output.meanwhile(strip, steps_left); });
        sums.finish();
        if constexpr (Sums::SPLIT)
            if (strip.row < gemm.m) finish_split(sums.values, sums.cross, gemm, args.finish, strip);
        if constexpr (BIASED) bias.add_to(sums.values);
        if constexpr (is_same<typename Sums::Sum, i32>)
            if (gemm.residues) return store_residues(sums.values, gemm, strip);
        if constexpr (IS_LAST)
            last.store(sums.values);
        else if constexpr (SHARES_K)
            store_shared_tile<Out>(pipeline, sums.values, args.work, work);
        else if (Tile::is_whole(work))
            output.accept(sums.values, strip);
        else if (strip.row < gemm.m)
            store_partials(sums.values, args.work.schedule, strip);
    });
    output.close();
}

template <typename In, typename Tile, WgmmaScaling SCALING, bool CLEARS>
using SumsOf = Either<is_fp8_pair<In>, PromotedSums<Tile, In, SCALING>,
                      Either<is_same<In, SplitF32>, SplitSums<Tile, true>,
                             Either<is_same<In, f32> && Tile::A == MAJOR_MN, TransposingSums<Tile>,
                                    PlainSums<Tile, In, CLEARS>>>>;

// In is f16, bf16, i8, a pair of Fp8, f32 for TF32, or SplitF32.
template <typename In, typename Out, typename Tile, WgmmaOutput OUTPUT, bool ADDS, bool BIASED,
          WgmmaScaling SCALING = WGMMA_SCALES_TOTALS>
__global__ void __launch_bounds__(Tile::THREADS, 1) wgmma_gemm(const __grid_constant__ WgmmaArgs args) {
    using Sums = SumsOf<In, Tile, SCALING, !is_half<Out> || BIASED>;
    using Output = Epilogue<Tile, Sums, Out, OUTPUT, ADDS>;
    // Only the steps of precision "split" can be called off.
    constexpr bool MAY_SKIP = Sums::SPLIT || is_same<In, i8>;
    const auto wanted = [&] { return !MAY_SKIP || !gemm_is_skipped(&args.work.gemm); };
    run_block<Tile, Sums::REGISTERS + Output::HELD_REGISTERS>(
        args.setup, args.work.schedule,
        [&](Pipeline<Tile> &pipeline) {
            if (wanted()) produce_tiles<Tile, Sums::BK>(pipeline, args);
        },
        [&](Pipeline<Tile> &pipeline) {
            if (wanted()) consume_tiles<Tile, Sums, Out, Output, BIASED>(pipeline, args);
        },
        [&](int operand) {
            if (elected()) tma_prefetch_map(operand ? args.b : args.a);
            prefetch_lines(args.prefetches[operand]);
        });
}
