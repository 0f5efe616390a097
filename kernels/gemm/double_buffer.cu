// Step 6: load the next tiles while multiplying these.
// Step 5 stands still for the hundreds of cycles that global memory takes. Here the loads are issued first
// and their values are not touched until the arithmetic is done. They go to a second pair of shared tiles,
// which nobody is reading, so one barrier a step is enough. The same trick, one level down, reads the next
// fragment from shared memory while this one is multiplied.
#include "kernels/gemm/patches.cuh"
#include "kernels/gemm/tile_copy.cuh"

template <bool INSIDE, int BM, int BN, int BK, int TM, int TN>
__device__ void multiply(Patches<BM, BN, BK, TM, TN> &patches, const Product<f32> &product, Corner corner) {
    using Mine = Patches<BM, BN, BK, TM, TN>;
    auto &tiles = shared_memory<typename Mine::Tiles[2]>();
    TileShare<BM, BK, Mine::THREADS> a;
    TileShare<BK, BN, Mine::THREADS> b;

    const auto load = [&](i64 first_k) {
        a.template load<INSIDE>(product.a, {corner.row, first_k});
        b.template load<INSIDE>(product.b, {first_k, corner.column});
    };
    const auto publish = [&](int buffer) {
        a.store_transposed(tiles[buffer].a);
        b.store(tiles[buffer].b);
        __syncthreads();
    };

    const i64 depth = product.a.columns;
    load(0);
    publish(0);
    int buffer = 0;
    auto fragment = patches.read(tiles[0], 0);
    for (i64 next_k = BK; next_k < depth + BK; next_k += BK) {
        if (next_k < depth) load(next_k);
#pragma unroll 1 // unrolled, it is up to a fifth slower: ptxas moves each read down to its use
        for (int k = 0; k < BK - 2; k += 2) {
            const auto odd = patches.read(tiles[buffer], k + 1);
            patches.accumulate(fragment);
            fragment = patches.read(tiles[buffer], k + 2);
            patches.accumulate(odd);
        }
        const auto odd = patches.read(tiles[buffer], BK - 1);
        patches.accumulate(fragment);
        publish(buffer ^= 1);
        fragment = patches.read(tiles[buffer], 0);
        patches.accumulate(odd);
    }
}

template <int BM, int BN, int BK, int TM, int TN, typename Mine = Patches<BM, BN, BK, TM, TN>>
__global__ void __launch_bounds__(Mine::THREADS, Mine::RESIDENT) double_buffer(const GemmArgs args) {
    const Product<f32> product(args, blockIdx.y);
    const Corner corner = tile_corner<BM, BN>(args);
    Mine patches;
    if (is_inside<BM, BN, BK>(product, corner))
        multiply<true>(patches, product, corner);
    else
        multiply<false>(patches, product, corner);
    patches.store(product, corner);
}
