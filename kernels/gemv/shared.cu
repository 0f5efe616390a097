// Step 4: the block copies x into shared memory, a tile at a time.
// Shared memory broadcasts as constant memory does, but the kernel fills it itself, with coalesced loads: so
// x may have any length and stride, and needs no copy from the host. The price is two barriers a tile.
#include "kernels/gemv/operands.cuh"

template <int UNROLL> __global__ void __launch_bounds__(GEMV_MAX_THREADS, 1) shared(const GemvArgs args) {
    constexpr int TILE = 4096;
    __shared__ f32 tile[TILE];

    // A thread past the last row must still copy its share and reach the barriers. It redoes the last row.
    const Operands<f32> in{args};
    const i64 row = row_of_thread();
    const f32 *a = static_cast<const f32 *>(args.a) + min(row, args.m - 1);

    f32 sum = 0;
    for (i64 first = 0; first < args.n; first += TILE) {
        const int count = min(args.n - first, i64(TILE));
        for (int i = threadIdx.x; i < count; i += blockDim.x)
            tile[i] = in.x(first + i);
        __syncthreads(); // the tile is whole
#pragma unroll UNROLL
        for (int i = 0; i < count; i++)
            sum += a[(first + i) * args.column_stride] * tile[i];
        __syncthreads(); // everyone is done with it
    }
    if (row < args.m) in.store(row, sum);
}
