// Adds up a tile whose depth the blocks of a cluster have shared, with no trip through global memory and no
// second kernel. The tile is cut into parcels of 16 x 16 sums, and the blocks take turns to own them. Every
// block sends each parcel into its owner's shared memory, where the stages were. The owner adds a parcel's
// copies in a fixed order.
#pragma once

#include "kernels/tile/wgmma/pipeline.cuh"

// `store(row, column, sums)` gets each four sums along a row, of those that this block owns. Only strips with
// one of the tile's first `rows` rows take part. It must be the block's last work.
template <typename Tile, typename Sum, int COUNT, typename Store>
__device__ void add_across_cluster(const Pipeline<Tile> &pipeline, const Sum (&sums)[COUNT], int rows,
                                   Store store) {
    using Cluster = typename Tile::Cluster;
    using Four = Packet<Sum, 4>;
    constexpr u32 ACROSS = COUNT / 8, HALF = WGMMA_PARCEL_BYTES / 2; // parcels in a strip
    u32 warp = pipeline.warp, lane = lane_index();
    asm volatile("" : "+r"(warp), "+r"(lane)); // or every address would be worked out first, and held
    const u32 parcels = ceil_div(max(0, min(rows, int(pipeline.setup.rows))), STRIP_ROWS) * ACROSS;
    const u32 owned = (parcels + Cluster::K - 1 - Cluster::own_k()) / Cluster::K;
    u32 owner = warp * ACROSS % Cluster::K, slot = warp * ACROSS - owner + Cluster::own_k();
    u8 *const inbox = Tile::shared() + Tile::STAGES_OFFSET;
    const Mbarrier landed = pipeline.spare_barrier();

    if (threadIdx.x == 0) landed.arrive_expecting(owned * Cluster::K * WGMMA_PARCEL_BYTES);
    cluster_sync(); // every block has finished with its stages
#pragma unroll
    for (int i = 0; i < COUNT && warp * ACROSS < parcels; i += 8) {
        const u32 rank = Cluster::rank_of(Cluster::own_m(), Cluster::own_n(), owner);
        const u32 to = shared_address(inbox) + slot * WGMMA_PARCEL_BYTES + lane * sizeof(Four);
        landed.send_to(rank, to, sums + i);
        landed.send_to(rank, to + HALF, sums + i + 4);
        if (++owner == Cluster::K) owner = 0, slot += Cluster::K;
    }
    landed.wait(0);

    // Two neighbouring lanes sent four columns of two rows.
    for (u32 i = warp; i < owned; i += Tile::CONSUMER_WARPS) {
        const Four *copy = reinterpret_cast<const Four *>(inbox + i * Cluster::K * WGMMA_PARCEL_BYTES);
        Four upper = {}, lower = {};
#pragma unroll
        for (u32 from = 0; from < Cluster::K; from++, copy += 2 * WARP_SIZE) {
            const Four left = copy[2 * lane], right = copy[2 * lane + 1];
            upper = {upper[0] + left[0], upper[1] + left[1], upper[2] + right[0], upper[3] + right[1]};
            lower = {lower[0] + left[2], lower[1] + left[3], lower[2] + right[2], lower[3] + right[3]};
        }
        const u32 parcel = i * Cluster::K + Cluster::own_k();
        const int row = parcel / ACROSS * STRIP_ROWS + lane % 16 / 2;
        const int column = parcel % ACROSS * 16 + lane / 16 * 8 + lane % 2 * 4;
        store(row, column, upper);
        store(row + 8, column, lower);
    }
}
