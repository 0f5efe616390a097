// The shape of a block's work, and of its shared memory.
#pragma once

#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/cp_async.cuh"
#include "kernels/ptx/wgmma.cuh"
#include "kernels/tile/strip.cuh"
#include "kernels/tile/wgmma/args.h"

// The blocks of a cluster cover M x N tiles, and K blocks share the depth of each tile. They are ranked down
// the columns of the grid of tiles, and then along the depth. M and N are 1 or 2.
template <u32 M_, u32 N_, u32 K_> struct Cluster {
    static constexpr u32 M = M_, N = N_, K = K_;
    static constexpr u32 SHARERS = M * N; // have the same stretch of k, and so share operands

    // Where this block lies.
    static __device__ u32 own_m() { return blockIdx.x % M; }
    static __device__ u32 own_n() { return blockIdx.y % N; }
    static __device__ u32 own_k() { return blockIdx.z % K; }

    static __device__ u32 rank_of(u32 m, u32 n, u32 k) { return m + M * (n + N * k); }
};

// A block sums BM x BN outputs, 64 rows in each of its consumer warpgroups.
//
// Its jobs and its cluster are known to the compiler, which then leaves out up to three quarters of the code.
// That saves a small product 0.2 us, and a microsecond if the instruction caches are cold.
template <int BM_, int BN_, Major A_, Major B_, WgmmaJobs JOBS_, typename Cluster_> struct WgmmaTile {
    using Cluster = Cluster_;
    static constexpr int BM = BM_, BN = BN_;
    static constexpr Major A = A_, B = B_;
    static constexpr WgmmaJobs JOBS = JOBS_;
    static constexpr bool PERSISTENT = JOBS == WGMMA_MANY_JOBS;

    static constexpr int CONSUMERS = BM / WGMMA_GROUP_ROWS;
    static constexpr int CONSUMER_WARPS = BM / STRIP_ROWS;
    static constexpr int THREADS = (CONSUMERS + 1) * WARPGROUP_SIZE;
    static constexpr int SUM_REGISTERS = CONSUMERS == 3 ? 112 : 192; // that a consumer can spare for results

    // In either major, 64 rows of a or columns of b take this much of a stage.
    static constexpr u32 PANEL_BYTES = WGMMA_GROUP_ROWS * LINE_BYTES;

    // Shared memory holds barriers and notes, then each warp's staging area, then the stages.
    static constexpr u32 STAGING_OFFSET = WGMMA_CONTROL_BYTES;
    static constexpr u32 STAGES_OFFSET = STAGING_OFFSET + BM * WGMMA_STAGING_LINES * LINE_BYTES;

    // Whether a job sums all of k, so that its results go to c.
    static __device__ bool is_whole(const Work &work) {
        return PERSISTENT ? work.partial < 0 : JOBS == WGMMA_ONE_TILE;
    }

    static __device__ u8 *shared() {
        extern __shared__ __align__(1024) u8 swizzled_shared[]; // the swizzle repeats every 1024 bytes
        return swizzled_shared;
    }
};

// The block's barriers by name; 0 is that of __syncthreads. The two for turns are those of promoted_sums.cuh.
enum { ALL_SET_UP = 1, FIRST_FINISHED, FIRST_TURN, SECOND_TURN };

// A barrier among THREADS threads, which may reach it in different places. Some may arrive and not wait.
template <int NAME, int THREADS> __device__ void named_sync(int offset = 0) {
    asm volatile("barrier.sync %0, %1;" ::"r"(NAME + offset), "n"(THREADS) : "memory");
}
template <int NAME, int THREADS> __device__ void named_arrive(int offset = 0) {
    asm volatile("barrier.arrive %0, %1;" ::"r"(NAME + offset), "n"(THREADS) : "memory");
}

// Tells the compiler that all lanes have the same value, so what follows from it stays in uniform registers.
__device__ inline int uniform(int value) {
    return __shfl_sync(FULL_WARP, value, 0);
}

__device__ inline int warp_index() {
    return uniform(threadIdx.x / WARP_SIZE);
}
