// The tensor memory accelerator (sm_90): one thread asks for a whole box of a tensor to be copied to or from
// shared memory. Coordinates count elements, and x runs along the contiguous dimension.
#pragma once

#include "kernels/ptx/mbarrier.cuh"
#include "kernels/ptx/tensor_map.h"

// True in one lane of the warp, always the same. Unlike a test of the lane's number, it lets the compiler see
// that one thread runs what follows, as the TMA's instructions need.
__device__ inline bool elected() {
    u32 chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(chosen));
    return chosen;
}

__device__ inline void tma_prefetch_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// The box's bytes count towards `barrier`, even those beyond the tensor, which arrive as zeros.
__device__ inline void tma_load(u32 to, Mbarrier barrier, const TensorMap &map, int x, int y, int z) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%2, {%3, %4, %5}], [%1];" ::"r"(to),
                 "r"(barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z)
                 : "memory");
}

// The same in four dimensions.
__device__ inline void tma_load(u32 to, Mbarrier barrier, const TensorMap &map, Packet<int, 4> at) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%2, {%3, %4, %5, %6}], [%1];" ::"r"(to),
                 "r"(barrier.address), "l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3])
                 : "memory");
}

// A contiguous run needs no map. Both addresses, and `bytes`, are multiples of 16.
__device__ inline void tma_load_bytes(u32 to, Mbarrier barrier, const void *from, u32 bytes) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2], %3, [%1];" ::"r"(to),
        "r"(barrier.address), "l"(from), "r"(bytes)
        : "memory");
}

// One read of L2 that lands at `to`, and counts towards `barrier`, in each block of the mask `blocks`.
__device__ inline void tma_multicast(u16 blocks, u32 to, Mbarrier barrier, const TensorMap &map, int x, int y,
                                     int z) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%2, {%3, %4, %5}], [%1], %6;" ::"r"(to),
                 "r"(barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z), "h"(blocks)
                 : "memory");
}

// The im2col mode, for a map from tensor_map_encode_windows. `corner` is where the first window starts, and
// `offsets` say which element of every window is wanted. Both have the outermost axis first.
template <int AXES>
__device__ inline void tma_load_windows(u32 to, Mbarrier barrier, const TensorMap &map, int sample,
                                        const int *corner, const u16 *offsets, int channel) {
    if constexpr (AXES == 2)
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                     " [%0], [%2, {%3, %4, %5, %6}], [%1], {%7, %8};" ::"r"(to),
                     "r"(barrier.address), "l"(&map), "r"(channel), "r"(corner[1]), "r"(corner[0]),
                     "r"(sample), "h"(offsets[1]), "h"(offsets[0])
                     : "memory");
    else
        asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                     " [%0], [%2, {%3, %4, %5, %6, %7}], [%1], {%8, %9, %10};" ::"r"(to),
                     "r"(barrier.address), "l"(&map), "r"(channel), "r"(corner[2]), "r"(corner[1]),
                     "r"(corner[0]), "r"(sample), "h"(offsets[2]), "h"(offsets[1]), "h"(offsets[0])
                     : "memory");
}

// Each thread that wrote shared memory says this before the TMA or wgmma may read it.
__device__ inline void fence_for_async_reads() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// With `streaming`, L2 drops these lines before any others.
__device__ inline void tma_store(u32 from, const TensorMap &map, int x, int y, int z, bool streaming) {
    u64 first, usual;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(usual));
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint"
                 " [%1, {%2, %3, %4}], [%0], %5; cp.async.bulk.commit_group;" ::"r"(from),
                 "l"(&map), "r"(x), "r"(y), "r"(z), "l"(streaming ? first : usual)
                 : "memory");
}

// In four dimensions.
__device__ inline void tma_store(u32 from, const TensorMap &map, Packet<int, 4> at) {
    asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group"
                 " [%1, {%2, %3, %4, %5}], [%0]; cp.async.bulk.commit_group;" ::"r"(from),
                 "l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3])
                 : "memory");
}

__device__ inline void tma_store_bytes(u32 from, void *to, u32 bytes) {
    asm volatile(
        "cp.async.bulk.global.shared::cta.bulk_group [%1], [%0], %2; cp.async.bulk.commit_group;" ::"r"(from),
        "l"(to), "r"(bytes)
        : "memory");
}

// Waits until at most PENDING of this thread's stores have yet to read their shared memory.
template <int PENDING> __device__ inline void tma_wait_for_reads() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}
