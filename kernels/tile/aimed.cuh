// The store of four sums along a row of c, from a column divisible by 4. It is made while the sums are still
// on their way, since the first use of a kernel's argument can take as long as a load from global memory.
#pragma once

#include "kernels/tile/matrix.cuh"

template <typename Out, typename Sum> class AimedPacket {
    const GemmArgs &gemm;
    i64 batch, row, column;
    Packet<Out, 4> *to = nullptr; // if one plain store will do
    Sum alpha;

  public:
    // The whole warp takes part.
    __device__ AimedPacket(const GemmArgs &gemm, i64 batch, i64 row, i64 column)
        : gemm(gemm), batch(batch), row(row), column(column) {
        const Matrix<Out> c(gemm.c, batch, gemm.m, gemm.n);
        if (gemm.beta == 0 && !gemm.skip && c.has_packets() && c.contains(row, column + 3))
            to = &c.packet(row, column);
        asm volatile("" : "+l"(to)); // or these two would be put off
        alpha = __shfl_sync(FULL_WARP, Sum(gemm.alpha), 0);
    }

    __device__ void store(const Packet<Sum, 4> &sums) const {
        if (to)
            *to = {convert<Out>(alpha * sums[0]), convert<Out>(alpha * sums[1]),
                   convert<Out>(alpha * sums[2]), convert<Out>(alpha * sums[3])};
        else if (!gemm_is_skipped(&gemm))
            Product<Out, Out, Sum>(gemm, batch).store_packet(row, column, &sums[0]);
    }
};
