// Depthwise convolution of NCHW: neighbouring threads take neighbouring patches of one channel's plane, and
// so read the same filter, which costs a warp one request a tap.
#include "kernels/conv/depthwise/slide.cuh"

template <typename T, class Down, class Across, class Wide, int AHEAD, int RESIDENT>
__global__ void __launch_bounds__(DEPTHWISE_THREADS, RESIDENT) depthwise_planes(const DepthwiseArgs args) {
    using Thread = Slider<T, Down, Across, Wide, AHEAD>;
    const ConvArgs &conv = args.conv;
    u32 number = blockIdx.x * DEPTHWISE_THREADS + threadIdx.x;
    const u32 across = take_digit(number, args.patches_across), down = take_digit(number, args.patches_down);
    const u32 filter = take_digit(number, conv.groups * conv.filters), sample = number;
    if (sample >= conv.batch) return;

    Thread thread(conv, true, sample, filter, down, across);
    const T *w = static_cast<const T *>(conv.w.data) + i64(filter) * Thread::TAPS;
#pragma unroll
    for (int tap = 0; tap < Thread::TAPS; tap++)
        thread.weights[tap][0] = convert<Arithmetic<T>>(w[tap]);
    thread.slide();
}
