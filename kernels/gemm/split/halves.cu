// Measures the rows of f32 operands, and splits them for the tensor cores: see tile/split/format.cuh. A row's
// scale depends on all of it, so a band of rows waits in registers between the two: those of a block, or on
// Hopper of a cluster of up to eight. What does not fit there is read twice.
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/cp_async.cuh"
#include "kernels/tile/split/format.cuh"
#include "kernels/tile/strip.cuh"

constexpr int RUN = BAND_STEP / WARP_SIZE; // neighbours along k, whose halves make a chunk each
using Run = Packet<f32, RUN>;

__device__ inline Run load_run(const f32 *from, i64 stride, int count, bool aligned) {
    Run run;
    if (aligned && count >= RUN) {
        const Float4 both[2] = {load_or_zero(true, reinterpret_cast<const Float4 *>(from)),
                                load_or_zero(true, reinterpret_cast<const Float4 *>(from + 4))};
        memcpy(&run, both, sizeof run);
    } else {
#pragma unroll
        for (int i = 0; i < RUN; i++, from += stride)
            run[i] = load_or_zero<Fetch::AROUND>(i < count, from);
    }
    return run;
}

__device__ inline void store_run(SplitF32 *row, int k, const Run &run, f32 factor) {
    using Halves = Packet<f16, RUN>;
    const auto [highs, lows] = split(run, factor);
    Halves *const to = reinterpret_cast<Halves *>(row + k / SPLIT_LINE * SPLIT_LINE) + k % SPLIT_LINE / RUN;
    store_if(true, to, highs);
    store_if(true, to + SPLIT_LINE / RUN, lows);
}

__device__ inline void include(Magnitudes &all, Magnitudes some) {
    all = {max(all.largest, some.largest), max(all.negated_smallest, some.negated_smallest)};
}

// Those of a row of the band, from those of all the threads that share it. Its lanes are `spacing` apart.
template <int CLUSTER> __device__ Magnitudes gather(Magnitudes own, int row, int spacing) {
    __shared__ Magnitudes band[BAND_ROWS];
    if (threadIdx.x < BAND_ROWS) band[threadIdx.x] = {};
    for (int distance = spacing; distance < WARP_SIZE; distance *= 2)
        include(own, {__shfl_xor_sync(FULL_WARP, own.largest, distance),
                      __shfl_xor_sync(FULL_WARP, own.negated_smallest, distance)});
    __syncthreads();
    if (lane_index() < spacing) {
        atomicMax(&band[row].largest, own.largest);
        atomicMax(&band[row].negated_smallest, own.negated_smallest);
    }
    if constexpr (CLUSTER == 1) {
        __syncthreads();
        return band[row];
    } else {
        cluster_publish();
#pragma unroll
        for (int rank = 0; rank < CLUSTER; rank++)
            include(own,
                    from_bits<Magnitudes>(cluster_load(cluster_address(shared_address(&band[row]), rank))));
        cluster_arrive();
        return own;
    }
}

// The blocks that fit on a multiprocessor, with registers for so many runs.
__device__ constexpr int resident_with(int runs) {
    return runs > 4 ? 2 : runs > 2 ? 3 : 4;
}

// A row has a warp's worth of threads in each block, with RUNS runs each. It also clears the doubts.
template <int CLUSTER, int RUNS>
__global__ void __launch_bounds__(PACK_THREADS, resident_with(RUNS))
    split_rows(const __grid_constant__ PackArgs args) {
    static_assert(PACK_THREADS == BAND_ROWS * WARP_SIZE);
    constexpr int STEP = CLUSTER * BAND_STEP, SWEEP = RUNS * STEP;
    u32 index = blockIdx.x / CLUSTER;
    const PackJob &job = index < args.a.tiles ? args.a : args.b;
    if (index >= args.a.tiles) index -= args.a.tiles;
    const u32 bands = ceil_div(u32(job.rows), BAND_ROWS), batch = index / bands, thread = threadIdx.x;
    const bool by_rows = job.from.column_stride <= job.from.row_stride;
    const int own_row = by_rows ? thread / WARP_SIZE : thread % BAND_ROWS;
    const int first =
        blockIdx.x % CLUSTER * BAND_STEP + (by_rows ? thread % WARP_SIZE : thread / BAND_ROWS) * RUN;
    const int row = index % bands * BAND_ROWS + own_row, depth = row < job.rows ? int(job.depth) : 0;
    const Matrix<f32> source = Matrix<f32>(job.from, batch, job.rows, job.depth).from(row, 0);
    let_next_kernel_start();

    Run runs[RUNS];
    const auto load = [&](int start) {
#pragma unroll
        for (int i = 0, k = start + first; i < RUNS; i++, k += STEP)
            runs[i] = load_run(&source(0, k), source.column_stride, depth - k, source.has_packets());
    };
    Magnitudes own = {};
    const int last = u32(job.depth - 1) / SWEEP * SWEEP;
#pragma unroll 1
    for (int start = 0; start <= last; start += SWEEP) {
        load(start);
#pragma unroll
        for (int i = 0; i < RUNS * RUN; i++) {
            const u32 magnitude = __float_as_uint(runs[i / RUN][i % RUN]) & 0x7fffffff;
            include(own, {magnitude, -magnitude});
        }
    }
    own = gather<CLUSTER>(own, own_row, by_rows ? 1 : BAND_ROWS);

    const i64 row_in_batch = batch * job.rows + row;
    if (depth > 0 && first == 0) job.magnitudes[row_in_batch] = own;
    const f32 factor = power_of_two(scale_of(own));
#pragma unroll 1
    for (int start = last; start >= 0 && depth > 0; start -= SWEEP) {
        if (start < last) load(start);
#pragma unroll
        for (int i = 0, k = start + first; i < RUNS; i++, k += STEP)
            if (k < job.pitch)
                store_run(static_cast<SplitF32 *>(job.to) + row_in_batch * job.pitch, k, runs[i], factor);
    }

    const i64 chunks = doubts_bytes(&args.doubts, args.batch) / CHUNK_BYTES;
    for (i64 i = i64(blockIdx.x) * blockDim.x + thread; i < chunks; i += i64(gridDim.x) * blockDim.x)
        reinterpret_cast<Chunk *>(args.doubts.summary)[i] = {};
    if constexpr (CLUSTER > 1) cluster_wait(); // the others may still be reading this block's magnitudes
}
