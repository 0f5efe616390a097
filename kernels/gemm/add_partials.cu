// The second half of a split along k: adds each tile's partial sums and stores the result. The order of the
// additions is fixed, so a result has the same bits on every run, which atomics would not give.
//
// blockIdx.y is the tile. A thread owns four neighbouring outputs; when there are many splits, blockDim.y
// threads share them, to keep enough loads in flight.
#include "kernels/gemm/schedule.cuh"
#include "kernels/ptx/cluster.cuh"

template <typename Out, typename Sum, int BM, int BN>
__global__ void __launch_bounds__(GEMM_ADD_THREADS) add_partials(const ScheduledGemmArgs args) {
    using Sums = Packet<Sum, 4>;
    constexpr int PACKETS = BM * BN / 4;
    __shared__ Sums shares[GEMM_ADD_THREADS];

    const GemmSchedule &schedule = args.schedule;
    const int packet = blockIdx.x * blockDim.x + threadIdx.x;
    const Sums *partials = static_cast<const Sums *>(schedule.partials) + packet;
    partials += i64(blockIdx.y) * schedule.splits * PACKETS;

    const TilePlace place = place_tile<BM, BN>(schedule, schedule.whole_tiles + blockIdx.y);
    const Product<Out, Out, Sum> product(args.gemm, place.batch);
    const i64 row = place.row + packet / (BN / 4), column = place.column + packet % (BN / 4) * 4;
    const int splits = product.c.contains(row, column) ? schedule.splits : 0; // the rest may be unwritten
    wait_for_previous_kernel();

    Sums total = {};
    const auto add = [&](Sums part) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            total[i] += part[i];
    };
#pragma unroll 4
    for (int split = threadIdx.y; split < splits; split += blockDim.y)
        add(partials[split * PACKETS]);
    shares[threadIdx.y * blockDim.x + threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.y > 0) return;
    for (int y = 1; y < blockDim.y; y++)
        add(shares[y * blockDim.x + threadIdx.x]);
    product.store_packet(row, column, &total[0]);
}
