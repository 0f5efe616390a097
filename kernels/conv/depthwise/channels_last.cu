// Depthwise convolution of channels-last: blockDim.x neighbouring threads take neighbouring channels of one
// patch, and blockDim.y such groups take neighbouring patches.
//
// Here every lane wants other filters. Loaded straight from w, each tap would cost a warp 32 requests, more
// in all than its patch does. So the block reads its filters once, in order, and turns them in shared memory.
#include "kernels/conv/depthwise/slide.cuh"

// For each lane, each tap of its channels. An odd pitch spreads the lanes over the banks.
template <typename T, int TAPS, int CHANNELS> struct Turned {
    Packet<Arithmetic<T>, CHANNELS> lanes[DEPTHWISE_MAX_LANES][TAPS | 1];
};

template <typename T, int TAPS, int CHANNELS>
__device__ void turn_filters(Turned<T, TAPS, CHANNELS> &turned, const T *w, u32 count) {
    // Enough for the widest block to wait for memory only once.
    constexpr int BATCH = ceil_div(DEPTHWISE_MAX_LANES * CHANNELS * TAPS, int(DEPTHWISE_THREADS));
    const u32 threads = blockDim.x * blockDim.y;
    for (u32 first = threadIdx.y * blockDim.x + threadIdx.x; first < count; first += BATCH * threads) {
        T loaded[BATCH];
#pragma unroll
        for (u32 k = 0, i = first; k < BATCH; k++, i += threads)
            loaded[k] = load_or_zero(i < count, w + i);
#pragma unroll
        for (u32 k = 0, i = first; k < BATCH; k++, i += threads) {
            const u32 filter = i / TAPS;
            if (i < count)
                turned.lanes[filter / CHANNELS][i % TAPS][filter % CHANNELS] =
                    convert<Arithmetic<T>>(loaded[k]);
        }
    }
}

template <typename T, class Down, class Across, class Wide, int AHEAD, int RESIDENT>
__global__ void __launch_bounds__(DEPTHWISE_THREADS, RESIDENT)
    depthwise_channels_last(const DepthwiseArgs args) {
    using Thread = Slider<T, Down, Across, Wide, AHEAD>;
    constexpr int CHANNELS = Wide::CHANNELS, TAPS = Thread::TAPS;
    __shared__ Turned<T, TAPS, CHANNELS> turned;

    const ConvArgs &conv = args.conv;
    const u32 filters = conv.groups * conv.filters, block_filters = blockDim.x * CHANNELS;
    u32 number = blockIdx.x;
    const u32 first_filter = take_digit(number, ceil_div(filters, block_filters)) * block_filters;
    const u32 filter = first_filter + threadIdx.x * CHANNELS;
    number = number * blockDim.y + threadIdx.y;
    const u32 across = take_digit(number, args.patches_across), down = take_digit(number, args.patches_down);
    const u32 sample = number;
    Thread thread(conv, sample < conv.batch && filter < filters, sample, filter, down, across);

    const T *w = static_cast<const T *>(conv.w.data) + i64(first_filter) * TAPS;
    turn_filters(turned, w, min(block_filters, filters - first_filter) * TAPS);
    __syncthreads();
    if (!thread.active) return;
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
        const auto weights = turned.lanes[threadIdx.x][tap];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            thread.weights[tap][c] = weights[c];
    }
    thread.slide();
}
