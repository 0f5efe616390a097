// The tuned gemm on Hopper's tensor cores. The warps of a block have different jobs: one thread of the last
// warpgroup keeps a ring of stages full through the TMA, and the other warpgroups do nothing but multiply and
// write results. With a 128 x 256 tile, a stage of 48 KiB keeps the tensor cores busy for 1024 cycles.
#include "kernels/gemm/wgmma/epilogue.cuh"
#include "kernels/gemm/wgmma/loader.cuh"
#include "kernels/gemm/wgmma/pipeline.cuh"
#include "kernels/gemm/wgmma/split_sums.cuh"

template <typename Tile, int BK>
__device__ void produce_tiles(Pipeline<Tile> &pipeline, const WgmmaArgs &args) {
    const GemmArgs &gemm = args.work.gemm;
    for_each_work<Tile>(args.work.schedule, gemm.k, [&](const Work &work) {
        const int a_batch = gemm.a.batch_stride ? work.batch : 0,
                  b_batch = gemm.b.batch_stride ? work.batch : 0;
        pipeline.produce(ceil_div(work.depth, BK), [&](int step, u32 stage, Mbarrier barrier) {
            const int k = work.first_k + step * BK;
            load_operand<Tile::A, Tile::BM>(sharers_of_a<Tile>(), stage, barrier, args.a, a_batch, work.row,
                                            k);
            load_operand<Tile::B, Tile::BN>(sharers_of_b<Tile>(), stage + Tile::A_BYTES, barrier, args.b,
                                            b_batch, work.column, k);
        });
    });
    pipeline.close();
}

// A thread has sums in two rows, one in each half of its warp's. Of a split tile, the first part gets the
// bias.
template <typename Out> __device__ Packet<Out, 2> load_bias(const WgmmaArgs &args, const Work &work) {
    const auto of = [&](int i) {
        const i64 row = work.row + warp_index() * WGMMA_WARP_ROWS + fragment_row(i);
        return load_or_zero(work.first_k == 0 && row < args.work.gemm.m,
                            static_cast<const Out *>(args.bias) + row * args.bias_stride);
    };
    return {of(0), of(2)};
}

template <typename Tile, typename Sums, typename Output, bool BIASED>
__device__ void consume_tiles(Pipeline<Tile> &pipeline, const WgmmaArgs &args) {
    Output output(args.work.gemm, args.c, args.streams_c);
    for_each_work<Tile>(args.work.schedule, args.work.gemm.k, [&](const Work &work) {
        Packet<typename Sums::Out, 2> bias;
        if constexpr (BIASED) bias = load_bias<typename Sums::Out>(args, work);
        Sums sums;
        pipeline.consume(ceil_div(work.depth, Sums::BK), sums,
                         [&](int steps_left) { output.meanwhile(work, steps_left); });
        sums.finish(args, work);
        if constexpr (BIASED) {
#pragma unroll
            for (int i = 0; i < Tile::BN / 2; i++)
                sums.values[i] += widen(bias[i / 2 % 2]);
        }
        if (work.partial < 0)
            output.accept(sums.values, work);
        else
            store_partials<Tile>(sums.values, args.work, work);
    });
    output.close();
}

// In is f16, bf16, i8, f32 for TF32, or SplitF32.
template <typename In, typename Tile, bool TMA_OUT, bool ADDS, bool BIASED>
__global__ void __launch_bounds__(Tile::THREADS, 1) wgmma_gemm(const __grid_constant__ WgmmaArgs args) {
    using Sums = Either<is_same<In, SplitF32>, SplitSums<Tile, true>, PlainSums<Tile, In>>;
    using Output = Epilogue<Tile, typename Sums::Sum, typename Sums::Out, TMA_OUT, ADDS>;
    // Three warpgroups start with 168 registers a thread. The producer needs few, and can give the rest away.
    constexpr bool TRADES = Tile::CONSUMERS == 2 && Sums::REGISTERS + Output::HELD_REGISTERS >= 96;
    const int warp = warp_index();

    if (warp == Tile::CONSUMER_WARPS && elected()) {
        tma_prefetch_map(args.a);
        tma_prefetch_map(args.b);
        if constexpr (TMA_OUT) tma_prefetch_map(args.c);
    }
    Pipeline<Tile> pipeline;
    wait_for_previous_kernel();
    let_next_kernel_start();
    if (warp >= Tile::CONSUMER_WARPS) {
        if constexpr (TRADES) warpgroup_shrink<24>();
        if (warp == Tile::CONSUMER_WARPS && elected()) produce_tiles<Tile, Sums::BK>(pipeline, args);
    } else {
        if constexpr (TRADES) warpgroup_grow<240>();
        consume_tiles<Tile, Sums, Output, BIASED>(pipeline, args);
    }
}
