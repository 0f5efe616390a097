// Brings one operand's part of a stage from a matrix in global memory.
#pragma once

#include "kernels/ptx/global.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/tile/wgmma/tile.cuh"

// The one or two blocks of a cluster that need the same part of an operand. Each fetches half of it for
// both, which halves the work of its TMA, and the traffic from L2.
struct Sharers {
    bool paired;
    u32 own;   // which of them this block is
    u16 ranks; // a bit for each

    // Loads this block's share of `lines` lines, which start at y.
    __device__ void load(u32 to, Mbarrier barrier, const TensorMap &map, u32 lines, int x, int y,
                         int batch) const {
        const u32 line = own * (lines / 2);
        if (paired)
            tma_multicast(ranks, to + line * LINE_BYTES, barrier, map, x, y + line, batch);
        else
            tma_load(to, barrier, map, x, y, batch);
    }
};

template <typename Cluster> __device__ Sharers sharers_of_a() {
    const u32 first = Cluster::rank_of(Cluster::own_m(), 0, Cluster::own_k());
    return {Cluster::N > 1, Cluster::own_n(), u16((1 | 1 << Cluster::M) << first)};
}

template <typename Cluster> __device__ Sharers sharers_of_b() {
    return {Cluster::M > 1, Cluster::own_m(),
            u16(3 << Cluster::rank_of(0, Cluster::own_n(), Cluster::own_k()))};
}

// Loads `lines` rows of a or columns of b, from number `first` on. BK elements make a line. An MN-major
// operand comes in squares of BK x BK.
template <Major MAJOR, int BK>
__device__ void load_operand(Sharers sharers, u32 to, Mbarrier barrier, const TensorMap &map, u32 lines,
                             int batch, int first, int k) {
    if constexpr (MAJOR == MAJOR_K) {
        sharers.load(to, barrier, map, lines, k, first, batch);
    } else {
#pragma unroll 1
        for (u32 i = 0; i < lines; i += BK)
            sharers.load(to + i * LINE_BYTES, barrier, map, BK, first + i, k, batch);
    }
}

// A block takes a third of a microsecond to set up and ask for its first stage. In a small problem that
// counts, so one warp in each has L2 fetch a share of an operand's first lines meanwhile.
__device__ inline void prefetch_lines(const WgmmaPrefetch &lines) {
    const u32 lanes = gridDim.x * gridDim.y * WARP_SIZE;
#pragma unroll 1
    for (u32 i = (blockIdx.y * gridDim.x + blockIdx.x) * WARP_SIZE + lane_index(); i < lines.count;
         i += lanes) {
        const u32 row = i >> lines.shift, byte = (i - (row << lines.shift)) * LINE_BYTES;
        if (byte < lines.row_bytes)
            prefetch_to_l2(lines.data + blockIdx.z * lines.part_bytes + row * lines.pitch + byte);
    }
}
