// Step 2: the matrix is stored by columns, so that neighbouring threads read neighbouring floats.
// A warp's load is now one request for 128 bytes, all of them wanted, where step 1 made 32. The loop is
// unrolled so that several such loads are on their way at once. But every other load is still for x, and
// fetches a single float that all threads want.
#include "kernels/gemv/operands.cuh"

template <int UNROLL> __global__ void __launch_bounds__(GEMV_MAX_THREADS, 1) coalesced(const GemvArgs args) {
    const Operands<f32> in{args};
    const i64 row = row_of_thread();
    if (row >= args.m) return;

    const f32 *a = static_cast<const f32 *>(args.a) + row;
    f32 sum = 0;
#pragma unroll UNROLL
    for (i64 column = 0; column < args.n; column++)
        sum += a[column * args.column_stride] * in.x(column);
    in.store(row, sum);
}
