// Finishes the tiles of a gemm that were split along k.
#include "kernels/tile/aimed.cuh"
#include "kernels/tile/partials.cuh"

template <typename Out, typename Sum, int BM, int BN>
__global__ void __launch_bounds__(GEMM_ADD_THREADS, GEMM_ADD_RESIDENT)
    add_partials(const __grid_constant__ ScheduledGemmArgs args) {
    const int packet = own_packet();
    const TilePlace place = place_tile<BM, BN>(args.schedule, args.schedule.whole_tiles + blockIdx.y);
    const i64 row = place.row + packet / (BN / 4), column = place.column + packet % (BN / 4) * 4;
    const bool inside = packet < BM * BN / 4 && row < args.gemm.m && column < args.gemm.n;
    Packet<Sum, 4> total;
    const AimedPacket<Out, Sum> aimed(args.gemm, place.batch, row, column);
    if (sum_partials<BM * BN>(args.schedule, packet, inside, total)) aimed.store(total);
}
