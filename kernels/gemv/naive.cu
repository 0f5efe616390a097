// Step 1: a thread for each row.
// Each element of a is used once, for 2 FLOPs, so a gemv can only be as fast as memory delivers a. This
// kernel asks for it badly: when a is stored by rows, a warp's 32 threads read addresses that are a whole row
// apart, and one load becomes 32 requests, each for 4 bytes of a different cache line.
#include "kernels/gemv/operands.cuh"

__global__ void naive(const GemvArgs args) {
    const Operands<f32> in{args};
    const i64 row = row_of_thread();
    if (row >= args.m) return;

    f32 sum = 0;
    for (i64 column = 0; column < args.n; column++)
        sum += in.a(row, column) * in.x(column);
    in.store(row, sum);
}
