// Depthwise convolution of channels-last, in global memory: LANES neighbouring threads take neighbouring
// channels of one patch, and a block has PATCHES neighbouring patches.
#include "kernels/conv/depthwise/global_patch.cuh"
#include "kernels/conv/depthwise/shared_filters.cuh"

template <typename T, class Down, class Across, class Wide, int X_STEP, int OUT_STEP, int AHEAD, int RESIDENT,
          int LANES>
__global__ void __launch_bounds__(DEPTHWISE_THREADS, RESIDENT)
    depthwise_channels_last(const DepthwiseArgs args) {
    using Patch = GlobalPatch<T, Down, Across, X_STEP, OUT_STEP>;
    using Thread = Slider<T, Down, Across, Wide, AHEAD, Patch>;
    constexpr int PATCHES = DEPTHWISE_THREADS / LANES;
    __shared__ SharedFilters<T, LANES, Wide::CHANNELS, Thread::TAPS> filters;

    const ConvArgs &conv = args.conv;
    u32 number = blockIdx.x;
    const u32 first_filter = take_digit(number, args.counts.filters) * LANES * Wide::CHANNELS;
    const u32 filter = first_filter + threadIdx.x % LANES * Wide::CHANNELS;
    number = number * PATCHES + threadIdx.x / LANES;
    const u32 across = take_digit(number, args.counts.across), down = take_digit(number, args.counts.down);
    const u32 sample = number;
    const bool active = sample < conv.batch && filter < u32(conv.groups) * u32(conv.filters);

    Thread thread(Patch(conv, active, sample, filter, down, across));
    filters.template hand_out<LANES * PATCHES>(thread, conv, first_filter);
    if (active) thread.slide();
}
