// The tuned f64 gemm, on tensor cores.
#include "kernels/gemm/mma/epilogue.cuh"
#include "kernels/gemm/mma/loader.cuh"
#include "kernels/gemm/mma/mainloop.cuh"
#include "kernels/gemm/schedule.cuh"

// RESIDENT blocks must fit on a multiprocessor, which sets the budget of registers.
template <typename Tile, int RESIDENT, template <typename, int> class LoaderA,
          template <typename, int> class LoaderB>
__global__ void __launch_bounds__(Tile::THREADS, RESIDENT) mma_gemm(const ScheduledGemmArgs args) {
    constexpr int BM = Tile::BM, BN = Tile::BN;
    const Assignment work = assign_block(args.schedule, args.gemm.k);
    const TilePlace place = place_tile<BM, BN>(args.schedule, work.tile);
    const Product<f64> product(args.gemm, place.batch);

    Tile tile;
    LoaderA<Tile, BM> a(product.a.transposed(), work.first_k, place.row);
    LoaderB<Tile, BN> b(product.b, work.first_k, place.column);
    mma_mainloop(tile, a, b, work.depth);

    const bool whole = work.partial < 0;
    f64 *const partial = static_cast<f64 *>(args.schedule.partials) + i64(work.partial) * BM * BN;
    mma_epilogue(tile, whole ? product.c.from(place.row, place.column) : Matrix<f64>(partial, BM, BN, BN, 1),
                 whole ? product.alpha : 1, whole ? product.beta : 0);
}
