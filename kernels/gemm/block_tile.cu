// Step 3: a block walks along k, keeping a BM x BK tile of a and a BK x BN tile of b in shared memory.
// A value fetched from global memory now serves BN (or BM) threads, which divides that traffic by 32 at the
// default sizes. Each multiply-add still takes two loads, but from shared memory.
#include "kernels/gemm/tile_copy.cuh"

template <int BM, int BN, int BK> __global__ void __launch_bounds__(BM *BN) block_tile(const GemmArgs args) {
    struct Tiles {
        f32 a[BM][BK], b[BK][BN];
    };
    Tiles &tiles = shared_memory<Tiles>();
    const Product<f32> product(args, blockIdx.y);
    const Corner corner = tile_corner<BM, BN>(args);
    const int row = threadIdx.x / BN, column = threadIdx.x % BN;

    f32 sum = 0;
    for (i64 first_k = 0; first_k < args.k; first_k += BK) {
        copy_tile<BM * BN>(tiles.a, product.a, {corner.row, first_k});
        copy_tile<BM * BN>(tiles.b, product.b, {first_k, corner.column});
        __syncthreads(); // the tiles are complete
#pragma unroll
        for (int k = 0; k < BK; k++)
            sum += tiles.a[row][k] * tiles.b[k][column];
        __syncthreads(); // nobody still reads them
    }
    product.store(corner.row + row, corner.column + column, sum);
}
