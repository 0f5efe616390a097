// Prepares operands that the tensor-core convolution cannot read in place: see packed/args.h. One launch
// serves both. A warp takes a piece of each of 8 neighbouring rows, so reads whole sectors in any layout.
//
// A row of the implicit matrix draws on many positions, so precision "split" has one scale a sample. The
// sums of a weight gradient go through all of the samples, so it has one for the WHOLE tensor.
#include "kernels/conv/implicit/indices.cuh"
#include "kernels/conv/packed/args.h"
#include "kernels/ptx/cluster.cuh"
#include "kernels/tile/split/format.cuh"

// A block's share of one sample.
template <typename T> struct Share {
    using Run = Packet<T, CONV_PACK_RUN>;

    const ConvPackJob &job;
    u32 number, sample;

    __device__ Share(const ConvPackArgs &args) : job(blockIdx.x < args.x.blocks ? args.x : args.w) {
        number = blockIdx.x < args.x.blocks ? blockIdx.x : blockIdx.x - args.x.blocks;
        sample = number / job.shares;
        wait_for_previous_kernel();
        let_next_kernel_start();
    }

    __device__ Run load(u32 row, u32 k) const {
        const u32 column = take_digit(row, job.width), y = take_digit(row, job.height);
        const T *line = static_cast<const T *>(job.from) + sample * job.sample_stride +
                        (row * job.strides[0] + y * job.strides[1]);
        if (job.packets)
            return k < job.length ? *reinterpret_cast<const Run *>(line + (column * job.strides[2] + k))
                                  : Run{};

        u32 tap = k, channel = take_digit(tap, job.channels);
        u32 x = column * job.step + tap * job.dilation - job.padding;
        Run run;
#pragma unroll
        for (int i = 0; i < CONV_PACK_RUN; i++) {
            const bool inside = k + i < job.length && x < job.extent;
            run[i] = inside ? line[x * job.strides[2] + channel * job.channel_stride] : T{};
            if (++channel < job.channels.value) continue;
            channel = 0;
            x += job.dilation;
        }
        return run;
    }

    // Calls `visit(run, row, k)` for each of this thread's runs, where `row` is the start of the packed row.
    template <typename Visit> __device__ void for_each_run(Visit visit) const {
        constexpr int RUNS = CONV_PACK_PIECE / CONV_PACK_RUN;
        const u32 count = job.rows.value * (job.pitch / CONV_PACK_RUN);
        T *const packed = static_cast<T *>(job.to) + i64(sample) * job.rows.value * job.pitch;
#pragma unroll 1
        for (u32 i = number % job.shares * PACK_THREADS + threadIdx.x; i < count;
             i += job.shares * PACK_THREADS) {
            u32 piece = i / RUNS;
            const u32 row = take_digit(piece, job.rows),
                      k = piece * CONV_PACK_PIECE + i % RUNS * CONV_PACK_RUN;
            visit(load(row, k), packed + row * job.pitch, k);
        }
    }
};

// T is an unsigned integer of the elements' size.
template <typename T>
__global__ void __launch_bounds__(PACK_THREADS) pack(const __grid_constant__ ConvPackArgs args) {
    using Run = typename Share<T>::Run;
    Share<T>(args).for_each_run(
        [](const Run &run, T *row, u32 k) { *reinterpret_cast<Run *>(row + k) = run; });
}

__device__ inline Magnitudes merge(Magnitudes a, Magnitudes b) {
    return {max(a.largest, b.largest), max(a.negated_smallest, b.negated_smallest)};
}

// Every thread gets the result.
__device__ inline Magnitudes merge_block(Magnitudes own) {
    __shared__ Magnitudes warps[PACK_THREADS / WARP_SIZE];
#pragma unroll
    for (int distance = 1; distance < WARP_SIZE; distance *= 2)
        own = merge(own, {__shfl_xor_sync(FULL_WARP, own.largest, distance),
                          __shfl_xor_sync(FULL_WARP, own.negated_smallest, distance)});
    if (threadIdx.x % WARP_SIZE == 0) warps[threadIdx.x / WARP_SIZE] = own;
    __syncthreads();
    for (const Magnitudes &warp : warps)
        own = merge(own, warp);
    return own;
}

__global__ void __launch_bounds__(PACK_THREADS) measure_shares(const __grid_constant__ ConvPackArgs args) {
    const Share<u32> share(args);
    Magnitudes own = {};
    share.for_each_run([&](const Share<u32>::Run &run, u32 *, u32) {
#pragma unroll
        for (int i = 0; i < CONV_PACK_RUN; i++)
            own = merge(own, {run[i] & 0x7fffffff, -(run[i] & 0x7fffffff)});
    });
    own = merge_block(own);
    if (threadIdx.x == 0) share.job.of_shares[share.number] = own;
    if (threadIdx.x == 0 && share.number == 0) *share.job.lossy = 0;
}

// A row holds lines of split halves, or with WHOLE all of its high halves and then the low ones.
template <bool WHOLE>
__global__ void __launch_bounds__(PACK_THREADS) split_samples(const __grid_constant__ ConvPackArgs args) {
    const Share<f32> share(args);
    const ConvPackJob &job = share.job;
    const u32 first = WHOLE ? 0 : share.sample * job.shares;
    Magnitudes sample = {};
    for (u32 i = threadIdx.x; i < (WHOLE ? job.blocks : job.shares); i += PACK_THREADS)
        sample = merge(sample, job.of_shares[first + i]);
    sample = merge_block(sample);
    if (threadIdx.x == 0 && share.number % job.shares == 0) job.of_samples[share.sample] = sample;

    const f32 factor = power_of_two(scale_of(sample));
    u32 lossy = 0;
    share.for_each_run([&](const Share<f32>::Run &run, f32 *row, u32 k) {
        using Halves = Packet<f16, CONV_PACK_RUN>;
        const auto [highs, lows] = split(run, factor);
#pragma unroll
        for (int i = 0; i < CONV_PACK_RUN; i++)
            lossy += run[i] != 0 && fabsf(run[i] * factor) < SMALLEST_HIGH;
        f16 *const to = reinterpret_cast<f16 *>(row) + k + (WHOLE ? 0 : k / SPLIT_LINE * SPLIT_LINE);
        *reinterpret_cast<Halves *>(to) = highs;
        *reinterpret_cast<Halves *>(to + (WHOLE ? job.pitch : SPLIT_LINE)) = lows;
    });
    if (WHOLE && lossy > 0) atomicAdd(job.lossy, lossy);
}
