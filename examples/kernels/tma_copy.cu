// Copies a matrix through shared memory with Hopper's tensor memory accelerator, a box a block. One thread
// starts both transfers, and the hardware works out the addresses and clips the boxes at the matrix's edges.
#include <cuda.h>

__global__ void tma_copy(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
    __shared__ alignas(128) float box[BOX_ROWS][BOX_COLUMNS];
    __shared__ uint64_t barrier;
    unsigned box_at = __cvta_generic_to_shared(box), barrier_at = __cvta_generic_to_shared(&barrier);
    int column = blockIdx.x * BOX_COLUMNS,
        row = blockIdx.y * BOX_ROWS; // the contiguous dimension comes first

    // The barrier opens once this thread has arrived and the whole box has.
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier_at));
    asm volatile("fence.proxy.async;" ::: "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier_at), "n"(sizeof box));
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(box_at),
                 "l"(&from), "r"(column), "r"(row), "r"(barrier_at)
                 : "memory");
    for (unsigned open = 0; !open;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(open)
                     : "r"(barrier_at)
                     : "memory");

    // The block must not end, and give up its shared memory, before the store has read it.
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&to),
                 "r"(column), "r"(row), "r"(box_at)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group;");
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}
