// Depthwise convolution of channels-last, by way of shared memory (sm_90). The TMA brings a block's tile of
// x, with zeros for the padding, and takes its results away, as far as the edges of out.
//
// A thread that works in global memory spends more instructions on addresses and bounds than on the products
// of a 3x3 filter. Here each access is at a constant offset from the patch's corner, and none is tested.
#include "kernels/conv/depthwise/shared_filters.cuh"
#include "kernels/ptx/cp_async.cuh"
#include "kernels/ptx/tma.cuh"

// A block's shared memory. LANES neighbouring threads take neighbouring channels of one patch.
template <typename T, class Down, class Across, class Wide, int LANES, int PATCHES_DOWN, int PATCHES_ACROSS>
struct Tile {
    static constexpr int CHANNELS = LANES * Wide::CHANNELS;
    static constexpr int ROWS = PATCHES_DOWN * Down::OUTPUTS, COLUMNS = PATCHES_ACROSS * Across::OUTPUTS;
    static constexpr int IN_ROWS = (ROWS - 1) * Down::STRIDE + Down::TAPS;
    static constexpr int IN_COLUMNS = (COLUMNS - 1) * Across::STRIDE + Across::TAPS;

    alignas(DEPTHWISE_BOX_ALIGNMENT) T x[IN_ROWS][IN_COLUMNS][CHANNELS];
    alignas(DEPTHWISE_BOX_ALIGNMENT) T out[ROWS][COLUMNS][CHANNELS];
    SharedFilters<T, LANES, Wide::CHANNELS, Down::TAPS * Across::TAPS> filters;
    u64 arrived;

    struct Patch {
        Tile &tile;
        int top, left, channel;

        template <class Values> __device__ Values load(int row, int column) const {
            return reinterpret_cast<const Values &>(
                tile.x[top * Down::STRIDE + row][left * Across::STRIDE + column][channel]);
        }

        template <class Values> __device__ void store(int row, int column, const Values &values) const {
            reinterpret_cast<Values &>(tile.out[top + row][left + column][channel]) = values;
        }
    };
};

template <typename T, class Down, class Across, class Wide, int LANES, int PATCHES_DOWN, int PATCHES_ACROSS,
          int THREADS, int RESIDENT>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    depthwise_tiles(const __grid_constant__ DepthwiseTileArgs args) {
    static_assert(THREADS == LANES * PATCHES_DOWN * PATCHES_ACROSS);
    using Shared = Tile<T, Down, Across, Wide, LANES, PATCHES_DOWN, PATCHES_ACROSS>;
    extern __shared__ __align__(DEPTHWISE_BOX_ALIGNMENT) u8 boxes[];
    Shared &tile = *reinterpret_cast<Shared *>(boxes);
    const Mbarrier arrived = {shared_address(&tile.arrived)};

    const ConvArgs &conv = args.conv;
    u32 number = blockIdx.x;
    const int channel = take_digit(number, args.counts.filters) * Shared::CHANNELS;
    const int left = take_digit(number, args.counts.across) * Shared::COLUMNS;
    const int top = take_digit(number, args.counts.down) * Shared::ROWS, sample = number;
    const bool leads = threadIdx.x == 0;
    if (leads) {
        arrived.init(1);
        mbarrier_publish();
        arrived.arrive_expecting(sizeof tile.x);
        tma_load(shared_address(tile.x), arrived, args.x,
                 {channel, left * Across::STRIDE - int(conv.axes[2].padding),
                  top * Down::STRIDE - int(conv.axes[1].padding), sample});
        tma_prefetch_map(args.out);
    }

    const int lane = threadIdx.x % LANES, patch = threadIdx.x / LANES;
    Slider<T, Down, Across, Wide, 0, typename Shared::Patch> thread(
        {tile, patch / PATCHES_ACROSS * Down::OUTPUTS, patch % PATCHES_ACROSS * Across::OUTPUTS,
         lane * Wide::CHANNELS});
    tile.filters.template hand_out<THREADS>(thread, conv, channel);

    arrived.wait(0);
    thread.slide();
    fence_for_async_reads();
    __syncthreads();
    if (leads) {
        tma_store(shared_address(tile.out), args.out, {channel, left, top, sample});
        tma_wait_for_reads<0>();
    }
}
