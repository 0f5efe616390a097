// The tuned gemm on the tensor cores of every GPU but Hopper. All warps do the same: they copy operands into
// a ring of stages, read fragments of them with ldmatrix, and multiply those with mma.sync.
#include "kernels/gemm/bias.cuh"
#include "kernels/tile/mainloop.cuh"
#include "kernels/tile/mma/loader.cuh"
#include "kernels/tile/mma/scaled_sums.cuh"
#include "kernels/tile/split/finish.cuh"
#include "kernels/tile/split/residues.cuh"
#include "kernels/tile/store.cuh"

template <typename Tile, typename In>
__device__ MmaSums<Tile, In> start_sums(const GemmArgs &gemm, const Work &work) {
    if constexpr (is_fp8_pair<In>)
        return {gemm, work};
    else
        return {};
}

template <typename Out, typename Tile, typename In>
__device__ void finish_tile(MmaSums<Tile, In> &sums, const MmaArgs &args, const Work &work) {
    const GemmArgs &gemm = args.work.gemm;
    const Product<Out, Out, SumOf<In>> product(gemm, work.batch);
    Tile::for_each_strip(work, gemm.m, gemm.n, [&](int i, const Work &strip) {
        if constexpr (is_same<In, SplitF32>) {
            sums.add_cross_terms(i);
            finish_split(sums.values[i], sums.cross[i], gemm, args.finish, strip);
        } else if constexpr (is_half<In> && is_half<Out>) {
            if (args.finish.bias) {
                RowBias<Out> bias;
                bias.load(args.finish, gemm, strip);
                bias.add_to(sums.values[i]);
            }
        } else if constexpr (is_same<In, i8>) {
            if (gemm.residues) return store_residues(sums.values[i], gemm, strip);
        }
        if (work.partial < 0)
            store_strip(sums.values[i], product, strip.row, strip.column);
        else
            store_partials(sums.values[i], args.work.schedule, strip);
    });
}

// In is f16, bf16, i8, an Fp8, f32 for TF32, or SplitF32. RESIDENT blocks must fit on a multiprocessor, which
// sets the budget of registers.
template <typename Tile, int RESIDENT, typename In, Major A, Major B, typename Out>
__global__ void __launch_bounds__(Tile::THREADS, RESIDENT) mma_gemm(const __grid_constant__ MmaArgs args) {
    const GemmArgs &gemm = args.work.gemm;
    if (gemm_is_skipped(&gemm)) return;
    const Work work = Tile::own_work(args.work.schedule, gemm.k);
    auto sums = start_sums<Tile, In>(gemm, work);
    ChunkLoader<Tile, In, Tile::BM, A> a(args.a, int(gemm.m), work.row, work);
    ChunkLoader<Tile, In, Tile::BN, B> b(args.b, int(gemm.n), work.column, work);
    // Eager copies pay with no stage to spare, and when each fetches half a line of both operands.
    constexpr bool HALF_LINES = B == MAJOR_K && Tile::BK * sizeof(In) < LINE_BYTES;
    mma_mainloop<!is_same<In, SplitF32> && (Tile::STAGES == 2 || HALF_LINES)>(sums, a, b, work.depth);
    finish_tile<Out>(sums, args, work);
}
