// Step 5: every access moves 16 bytes.
// A multiprocessor issues a fixed number of instructions a cycle, so each load displaces a multiply-add.
// Packets cut the loads to a quarter: at 8 x 8, 4 of them feed 64 multiply-adds. For that the tile of a is
// stored transposed. Blocks away from the edges also drop their tests of bounds and alignment.
#include "kernels/gemm/patches.cuh"
#include "kernels/gemm/tile_copy.cuh"

template <bool INSIDE, int BM, int BN, int BK, int TM, int TN>
__device__ void multiply(Patches<BM, BN, BK, TM, TN> &patches, const Product<f32> &product, Corner corner) {
    using Mine = Patches<BM, BN, BK, TM, TN>;
    auto &tiles = shared_memory<typename Mine::Tiles>();
    TileShare<BM, BK, Mine::THREADS> a;
    TileShare<BK, BN, Mine::THREADS> b;

    for (i64 first_k = 0; first_k < product.a.columns; first_k += BK) {
        a.template load<INSIDE>(product.a, {corner.row, first_k});
        b.template load<INSIDE>(product.b, {first_k, corner.column});
        a.store_transposed(tiles.a);
        b.store(tiles.b);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k++)
            patches.accumulate(patches.read(tiles, k));
        __syncthreads();
    }
}

template <int BM, int BN, int BK, int TM, int TN, typename Mine = Patches<BM, BN, BK, TM, TN>>
__global__ void __launch_bounds__(Mine::THREADS, Mine::RESIDENT) vectorized(const GemmArgs args) {
    const Product<f32> product(args, blockIdx.y);
    const Corner corner = tile_corner<BM, BN>(args);
    Mine patches;
    if (is_inside<BM, BN, BK>(product, corner))
        multiply<true>(patches, product, corner);
    else
        multiply<false>(patches, product, corner);
    patches.store(product, corner);
}
