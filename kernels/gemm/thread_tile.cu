// Step 4: each thread keeps TM x TN elements of c in registers.
// A value read from shared memory now feeds TN (or TM) multiplies, where step 3 got one: at 8 x 8, 16 loads
// feed 64 multiply-adds. A thread's elements are spread over the tile, so that neighbouring threads read
// neighbouring banks and write neighbouring addresses.
//
// Nothing here is particular to f32. `In` is widened to `Sum` on its way to shared memory, which makes this
// the kernel for any dtype and any strides.
#include "kernels/gemm/tile_copy.cuh"

template <int BM, int BN, int BK, int TM, int TN, typename In = f32, typename Out = In, typename Sum = Out>
__global__ void __launch_bounds__(BM / TM * (BN / TN)) thread_tile(const GemmArgs args) {
    constexpr int DOWN = BM / TM, ACROSS = BN / TN; // threads
    struct Tiles {
        Sum a[BM][BK], b[BK][BN];
    };
    Tiles &tiles = shared_memory<Tiles>();
    const Product<In, Out, Sum> product(args, blockIdx.y);
    const Corner corner = tile_corner<BM, BN>(args);
    const int row = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS;

    Sum sums[TM][TN] = {};
    for (i64 first_k = 0; first_k < args.k; first_k += BK) {
        copy_tile<DOWN * ACROSS>(tiles.a, product.a, {corner.row, first_k});
        copy_tile<DOWN * ACROSS>(tiles.b, product.b, {first_k, corner.column});
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k++) {
#pragma unroll
            for (int i = 0; i < TM; i++) {
#pragma unroll
                for (int j = 0; j < TN; j++)
                    sums[i][j] += tiles.a[row + i * DOWN][k] * tiles.b[k][column + j * ACROSS];
            }
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < TM; i++) {
#pragma unroll
        for (int j = 0; j < TN; j++)
            product.store(corner.row + row + i * DOWN, corner.column + column + j * ACROSS, sums[i][j]);
    }
}
