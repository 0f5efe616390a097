// Barriers in shared memory that count both arrivals and bytes of asynchronous copies (sm_90). When all that
// a phase expects has come, the barrier starts its next one. Waiters tell phases apart by their parity.
#pragma once

#include "kernels/ptx/cluster.cuh"

struct Mbarrier {
    u32 address; // of 8 bytes

    __device__ void init(u32 arrivals) const {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
    }

    __device__ void arrive() const {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
    }

    // Arrives at the same barrier in block `rank` of the cluster.
    __device__ void arrive_in(u32 rank) const {
        asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(cluster_address(address, rank))
                     : "memory");
    }

    // Arrives, and makes the phase wait for this many bytes as well.
    __device__ void arrive_expecting(u32 bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                     : "memory");
    }

    // Waits for the end of the phase with this parity. On a new barrier, parity 1 passes at once.
    __device__ void wait(u32 parity) const {
        u32 done;
        do {
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                         "  selp.u32 %0, 1, 0, p; }"
                         : "=r"(done)
                         : "r"(address), "r"(parity)
                         : "memory");
        } while (!done);
    }
};

// Shows the barriers that this thread has initialised to the cluster and the TMA, after the next sync.
__device__ inline void mbarrier_publish() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
