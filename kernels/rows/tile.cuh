// Softmax, the norms and scan all need something of the whole row before they can write any of it. Reading
// the row a second time would move 3 bytes for every 2 that a copy moves. So a team reads its row, or its
// part of a long row, once into shared memory, and makes all of its passes there.
//
// An SM's share of the memory's bandwidth is about 10 bytes a clock each way, and shared memory gives 128,
// so the passes cost little. It holds more than the registers could spare, and fills by cp.async, so all of a
// block's loads are on their way at once. A thread reads back only what it loaded, which needs no barrier.
//
// A group of lanes holds a run of the row, and its lanes take that run's packets in turn.
#pragma once

#include "kernels/ptx/cp_async.cuh"
#include "kernels/ptx/global.cuh"
#include "kernels/rows/packets.cuh"
#include "kernels/rows/team.cuh"

#define ROWS_KERNEL \
    __global__ void __launch_bounds__(ROWS_MAX_THREADS, ROWS_THREADS_PER_SM / ROWS_MAX_THREADS)

template <class T> __device__ T *row_of(const RowsOperand &operand, i64 outer, i64 inner) {
    return static_cast<T *>(operand.data) + outer * operand.outer_stride + inner * operand.inner_stride;
}

// Packets `first` to `last` - 1 of a thread.
struct Range {
    int first, last;
    __device__ bool has(int k) const { return u32(k - first) < u32(last - first); }
};

// What one thread knows of its block's tile. A place counts elements from the thread's first, and its packet
// k starts at place k * STEP. DENSE says that out's rows are contiguous.
template <class Element, int LANES, bool DENSE> struct Tile {
    using T = Element;
    using Real = Wide<T>;
    using Team = ::Team<LANES>;
    static constexpr int W = WIDTH<T>, STEP = LANES * W;

    const RowsArgs &args;
    Team team;
    Bits *slots;
    i64 row;
    int part;
    int count;      // of the row's elements in this part
    i64 column;     // of place 0
    int begin, end; // the places that lie in the row, as far as they matter to this thread
    Range whole;    // the packets that lie wholly in the row; the others are edges
    const T *x;     // at place 0
    T *out;

    // A row may start at any address. Its packets start at the aligned one before that, so that all but the
    // first and the last are whole. Stores suffer most from misalignment, so `out` decides if it is dense.
    __device__ Tile(const RowsArgs &args, u32 number) : args(args) {
        const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * LANES + threadIdx.x;
        slots = &shared_memory<Bits>() + thread / WARP_SIZE * WARP_SIZE * args.packets + thread % WARP_SIZE;
        team.scratch = &shared_memory<Bits>() + args.packets * Team::size() * blockDim.y;

        const u32 stack = args.parts == 1 ? number : number / args.parts;
        part = number - stack * args.parts;
        row = u64(stack) * blockDim.y + threadIdx.y;
        const i64 outer = args.inner == args.rows ? 0 : row / args.inner, inner = row - outer * args.inner;
        x = row_of<T>(args.x, outer, inner);
        out = row_of<T>(args.out, outer, inner);

        const int lead = u64(DENSE ? out : x) / sizeof(T) & (args.alignment - 1);
        const int run = args.packets * STEP, span = run * blockDim.z,
                  own = threadIdx.z * run + threadIdx.x * W;
        const i64 start = i64(part) * span - lead;
        const int before = max(-start, i64(-W)); // the row's ends, counted from the part's start
        const int after = row < args.rows ? min(args.length - start, i64(span + W)) : 0;
        count = max(min(after, span) - max(before, 0), 0);
        begin = before - own, end = after - own;
        whole = packets_within(begin, end - W);
        column = start + own;
        x += column * args.x.stride;
        out += column * out_stride();
    }

    __device__ i64 out_stride() const { return DENSE ? 1 : args.out.stride; }
    __device__ bool has(int place) const { return place >= begin && place < end; }

    // The packets that start at places from `low` to `high`.
    __device__ Range packets_within(int low, int high) const {
        const int first = min(u32(max(low + STEP - 1, 0)) / STEP, args.packets);
        return {first, max(min(int(u32(max(high + STEP, 0)) / STEP), args.packets), first)};
    }

    // Calls visit(k) for this thread's packets outside a range.
    template <class Visit> __device__ void for_each_outside(Range range, Visit visit) const {
        const int skipped = range.last - range.first;
#pragma unroll 1
        for (int n = 0; n < args.packets - skipped; n++)
            visit(n < range.first ? n : n + skipped);
    }

    // A warp's packets k are neighbours in shared memory, so they meet no bank conflict.
    __device__ Bits &held(int k) const {
        return slots[k * WARP_SIZE];
    }
    __device__ Values<T> values(int k) const {
        return unpack<T>(held(k));
    }

    // Packet k of a row, an element at a time. An edge gets `padding` beyond the row's ends.
    template <bool EDGE> __device__ Bits gather(const T *from, i64 stride, int k, T padding = {}) const {
        Packet<T, W> elements;
        from += k * STEP * stride;
#pragma unroll
        for (int i = 0; i < W; i++, from += stride)
            elements[i] = !EDGE || has(k * STEP + i) ? *from : padding;
        return same_bits<Bits>(elements);
    }

    template <bool EDGE> __device__ void scatter(int k, Bits bits) const {
        if (EDGE && k * STEP >= end) return;
        T *to = out + k * STEP * out_stride();
#pragma unroll
        for (int i = 0; i < W; i++, to += out_stride())
            if (!EDGE || has(k * STEP + i)) *to = same_bits<Packet<T, W>>(bits)[i];
    }

    // Fills the tile. The edges are gathered while the whole packets are on their way.
    __device__ void load(Real padding) const {
        const bool in_packets = args.x.stride == 1 && u64(x) % sizeof(Bits) == 0;
        const T pad = convert<T>(padding);
        if (in_packets) start_packets();
        for_each_outside(in_packets ? whole : load_elements(), [&](int k) {
            held(k) = k * STEP < end ? gather<true>(x, args.x.stride, k, pad) : repeated(pad);
        });
        if (in_packets) await_packets();
    }

    // Before sm_80 there is no cp.async, and packets pass through registers.
    __device__ void start_packets() const {
        const Bits *from = reinterpret_cast<const Bits *>(x);
#pragma unroll 4
        for (int k = whole.first; k < whole.last; k++) {
            if constexpr (__CUDA_ARCH__ >= 800)
                cp_async_if<sizeof(Bits)>(true, shared_address(&held(k)), from + k * LANES);
            else
                held(k) = load_or_zero(true, from + k * LANES);
        }
    }

    __device__ static void await_packets() {
        if constexpr (__CUDA_ARCH__ >= 800) {
            cp_async_commit();
            cp_async_wait<0>();
        }
    }

    // For any stride. Each batch of loads waits for one trip to memory. Returns the packets that it loaded.
    __device__ Range load_elements() const {
        constexpr int BATCH = W >= 16 ? 1 : W >= 8 ? 2 : 4;
        int k = whole.first;
#pragma unroll 1
        for (; k + BATCH <= whole.last; k += BATCH) {
            Bits batch[BATCH];
            for (int j = 0; j < BATCH; j++)
                batch[j] = gather<false>(x, args.x.stride, k + j);
            for (int j = 0; j < BATCH; j++)
                held(k + j) = batch[j];
        }
        return {whole.first, k};
    }

    // Merges term(value) over what this thread holds.
    template <class Monoid, class Term> __device__ Real fold(Term term, Range range) const {
        Real totals[2] = {Monoid::identity(), Monoid::identity()};
#pragma unroll 4
        for (int k = range.first; k < range.last; k++) {
            const Values<T> packet = values(k);
            for (int i = 0; i < W; i++)
                totals[i % 2] = Monoid::merge(totals[i % 2], term(packet[i]));
        }
        return Monoid::merge(totals[0], totals[1]);
    }

    // Merges term(value) over the team's part of the row. The padding's term must be the identity.
    template <class Monoid, class Term> __device__ Merged<Real> reduce(Term term) const {
        return team.template merge<Monoid>(fold<Monoid>(term, {0, args.packets}));
    }

    // The same for any term.
    template <class Monoid, class Term> __device__ Merged<Real> reduce_unpadded(Term term) const {
        Real total = fold<Monoid>(term, whole);
        for_each_outside(whole, [&](int k) {
            const Values<T> packet = values(k);
            for (int i = 0; i < W; i++)
                if (has(k * STEP + i)) total = Monoid::merge(total, term(packet[i]));
        });
        return team.template merge<Monoid>(total);
    }

    // Stores a whole packet. It goes past L1, which is left to a norm's w and b.
    __device__ void put(int k, Bits bits) const {
        if constexpr (DENSE)
            __stcg(reinterpret_cast<uint4 *>(out) + k * LANES, same_bits<uint4>(bits));
        else
            scatter<false>(k, bits);
    }

    // Stores result(k) for each k in order, with the warp in step. Edges wait until the loop is over.
    template <class Result> __device__ void store(Result result) const {
#pragma unroll 2
        for (int k = 0; k < args.packets; k++) {
            const Bits bits = pack<T>(result(k));
            if (whole.has(k))
                put(k, bits);
            else
                held(k) = bits;
        }
        for_each_outside(whole, [&](int k) { scatter<true>(k, held(k)); });
    }
};
