// Every reduction, along any dimension. Memory is the limit, so the host lays the threads along whichever way
// the data runs: `lanes` threads of a block share an output, and if there are too few outputs to fill the
// GPU, so do gridDim.y blocks, whose parts a second launch merges. No atomics are used, so results repeat bit
// for bit.
#include "kernels/reduce/args.h"
#include "kernels/reduce/reducers.cuh"

// A second launch reads the first one's parts where the first read elements.
template <class Reducer, class T> __device__ auto term(T x, i64 index, f64 center) {
    if constexpr (is_same<T, typename Reducer::State>)
        return x;
    else
        return Reducer::term(x, index, center);
}

template <class T> __device__ const T *row_of(const ReduceArgs &args, i64 output) {
    i64 outer = args.inner == 1 ? output : output / args.inner;
    return static_cast<const T *>(args.x) + outer * args.outer_stride +
           (output - outer * args.inner) * args.inner_stride;
}

// Packets `first`, `first + step` and so on of one output's elements. With WIDTH > 1 the stride is 1.
template <class Reducer, class T, int WIDTH>
__device__ auto fold(const ReduceArgs &args, i64 output, i64 first, i64 step) {
    using Load = Packet<T, WIDTH>;
    constexpr int UNROLL = WIDTH >= 16 ? 2 : sizeof(Load) >= 16 ? 4 : 8; // within 64 registers
    const T *row = row_of<T>(args, output);
    f64 center = args.centers ? args.centers[output] : 0;
    auto total = Reducer::identity();

    i64 head = WIDTH > 1 ? min(i64(-u64(row) % sizeof(Load) / sizeof(T)), args.length) : 0;
    i64 packets = (args.length - head) / WIDTH, stride = WIDTH > 1 ? 1 : args.stride;
    for (i64 packet = first; packet < packets; packet += UNROLL * step) {
        Load loaded[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
            if (packet + u * step < packets)
                loaded[u] = reinterpret_cast<const Load *>(row + head)[(packet + u * step) * stride];
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
            if (packet + u * step < packets)
                for (int i = 0; i < WIDTH; i++)
                    total = Reducer::merge(
                        total, term<Reducer>(loaded[u][i], head + (packet + u * step) * WIDTH + i, center));
    }
    // What lies before the first aligned packet and after the last.
    if constexpr (WIDTH > 1) {
        for (i64 loose = first; loose < args.length - packets * WIDTH; loose += step) {
            i64 index = loose < head ? loose : loose + packets * WIDTH;
            total = Reducer::merge(total, term<Reducer>(row[index], index, center));
        }
    }
    return total;
}

// Elements `first`, `first + step` and so on of WIDTH neighbouring outputs, which lie side by side.
template <class Reducer, class T, int WIDTH>
__device__ void fold_across(typename Reducer::State (&totals)[WIDTH], const ReduceArgs &args, i64 output,
                            i64 first, i64 step) {
    using Load = Packet<T, WIDTH>;
    constexpr int UNROLL = sizeof(Load) >= 16 ? 4 : 6;
    const T *row = row_of<T>(args, output);
    for (i64 index = first; index < args.length; index += UNROLL * step) {
        Load loaded[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
            if (index + u * step < args.length)
                loaded[u] = *reinterpret_cast<const Load *>(row + (index + u * step) * args.stride);
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
            if (index + u * step < args.length)
                for (int i = 0; i < WIDTH; i++)
                    totals[i] = Reducer::merge(totals[i], term<Reducer>(loaded[u][i], index + u * step, 0));
    }
}

// A thread's place: `lanes` threads of the block, `distance` apart, work on one group of outputs.
struct Lane {
    int number, distance;
    i64 group;

    __device__ explicit Lane(const ReduceArgs &args) {
        const int groups = REDUCE_THREADS / args.lanes;
        distance = args.lanes_adjacent ? 1 : groups;
        number = threadIdx.x / distance % args.lanes;
        group = i64(blockIdx.x) * groups +
                (args.lanes_adjacent ? threadIdx.x / args.lanes : threadIdx.x % groups);
    }

    __device__ i64 first(const ReduceArgs &args) const { return blockIdx.y * args.lanes + number; }
    __device__ i64 step(const ReduceArgs &args) const { return gridDim.y * args.lanes; }
};

// Merges the lanes' totals and stores the result. Every thread of the block must call it.
template <class Reducer, class Out, class State>
__device__ void conclude(const ReduceArgs &args, Lane lane, i64 output, State total) {
    static_assert(sizeof(State) == REDUCE_PARTIAL_BYTES);
    __shared__ State totals[REDUCE_THREADS];
    // In each round the upper half of the remaining lanes hands over to the lower half.
    for (int half = args.lanes / 2; half > 0; half /= 2) {
        if (lane.number >= half && lane.number < 2 * half) totals[threadIdx.x] = total;
        __syncthreads();
        if (lane.number < half) total = Reducer::merge(total, totals[threadIdx.x + half * lane.distance]);
    }
    if (lane.number > 0 || output >= args.outputs) return;
    if (args.partials)
        static_cast<State *>(args.partials)[blockIdx.y * args.outputs + output] = total;
    else
        static_cast<Out *>(args.out)[output] = convert<Out>(Reducer::finish(total, args.divisor));
}

// Packets run along the reduced dimension.
template <class Reducer, class Out, class T, int WIDTH>
__global__ void __launch_bounds__(REDUCE_THREADS, REDUCE_BLOCKS_PER_SM) reduce(ReduceArgs args) {
    const Lane lane(args);
    auto total = Reducer::identity();
    if (lane.group < args.outputs)
        total = fold<Reducer, T, WIDTH>(args, lane.group, lane.first(args), lane.step(args));
    conclude<Reducer, Out>(args, lane, lane.group, total);
}

// Packets run across the outputs. It takes no centres.
template <class Reducer, class Out, class T, int WIDTH>
__global__ void __launch_bounds__(REDUCE_THREADS, REDUCE_BLOCKS_PER_SM) reduce_across(ReduceArgs args) {
    const Lane lane(args);
    const i64 output = lane.group * WIDTH;
    typename Reducer::State totals[WIDTH];
    for (auto &total : totals)
        total = Reducer::identity();
    if (output < args.outputs)
        fold_across<Reducer, T>(totals, args, output, lane.first(args), lane.step(args));
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        conclude<Reducer, Out>(args, lane, output + i, totals[i]);
        __syncthreads();
    }
}

// The plainest way: a thread an output, an element at a time.
template <class Reducer, class Out, class T> __global__ void reduce_reference(ReduceArgs args) {
    i64 output = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (output >= args.outputs) return;
    const T *row = row_of<T>(args, output);
    f64 center = args.centers ? args.centers[output] : 0;
    auto total = Reducer::identity();
    for (i64 i = 0; i < args.length; i++)
        total = Reducer::merge(total, Reducer::term(row[i * args.stride], i, center));
    static_cast<Out *>(args.out)[output] = convert<Out>(Reducer::finish(total, args.divisor));
}
