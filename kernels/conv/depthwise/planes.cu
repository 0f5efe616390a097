// Depthwise convolution of NCHW, in global memory: neighbouring threads take neighbouring patches of one
// channel's plane, and so read the same filter.
#include "kernels/conv/depthwise/global_patch.cuh"

template <typename T, class Down, class Across, class Wide, int X_STEP, int OUT_STEP, int AHEAD, int RESIDENT>
__global__ void __launch_bounds__(DEPTHWISE_THREADS, RESIDENT) depthwise_planes(const DepthwiseArgs args) {
    using Patch = GlobalPatch<T, Down, Across, X_STEP, OUT_STEP>;
    using Thread = Slider<T, Down, Across, Wide, AHEAD, Patch>;
    const ConvArgs &conv = args.conv;
    u32 number = blockIdx.x * DEPTHWISE_THREADS + threadIdx.x;
    const u32 across = take_digit(number, args.counts.across), down = take_digit(number, args.counts.down);
    const u32 filter = take_digit(number, args.counts.filters), sample = number;
    if (sample >= conv.batch) return;

    Thread thread(Patch(conv, true, sample, filter, down, across));
    thread.read_filter(conv, filter);
    thread.slide();
}
