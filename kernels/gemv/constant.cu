// Step 3: x lives in constant memory, whose cache is built to hand one value to a whole warp.
// That halves the global loads, and x no longer needs a register for each load on its way, so more loads of a
// fit. The price: there are only 64 KiB of it, and the host must copy x there before each launch.
#include "kernels/gemv/operands.cuh"

__constant__ f32 constant_x[GEMV_CONSTANT_FLOATS];

template <int UNROLL> __global__ void __launch_bounds__(GEMV_MAX_THREADS, 1) constant(const GemvArgs args) {
    const Operands<f32> in{args};
    const i64 row = row_of_thread();
    if (row >= args.m) return;

    const f32 *a = static_cast<const f32 *>(args.a) + row;
    f32 sum = 0;
#pragma unroll UNROLL
    for (int column = 0; column < int(args.n); column++)
        sum += a[column * args.column_stride] * constant_x[column];
    in.store(row, sum);
}
