// The oracle: a thread sums each row in order, in f64.
#include "kernels/gemv/operands.cuh"

template <typename T> __global__ void reference(const GemvArgs args) {
    const Operands<T> in{args};
    const i64 row = row_of_thread();
    if (row >= args.m) return;

    f64 sum = 0;
#pragma unroll 16
    for (i64 column = 0; column < args.n; column++)
        sum += convert<f64>(in.a(row, column)) * convert<f64>(in.x(column));
    in.store(row, sum);
}
