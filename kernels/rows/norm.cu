// Layer norm is (x - mean) / sqrt(variance + eps) * w + b. RMS norm is the same with a mean of 0.
//
// The variance is summed about the mean, in a second pass over the tile. The mean square less the squared mean
// would save that pass, but cancels when the mean is large.
//
// w and b are twice as many bytes as the row. If each row fetched them from L2, that would be the limit, and
// not the memory. So the teams of a block take the same columns of several rows, and share them through L1.
#include "kernels/rows/normalise.cuh"

__device__ inline f32 quotient(f32 a, f32 b) {
    return __fdividef(a, b);
}

__device__ inline f64 quotient(f64 a, f64 b) {
    return a / b;
}

template <class Real> struct Moments {
    using Value = Moments;
    Real count, mean, squares; // the sum of squared deviations

    __device__ static Real padding() { return 0; }
    __device__ static Value identity() { return {0, 0, 0}; }

    template <class Tile> __device__ static Value of(const Tile &tile) {
        const Real mean = tile.template reduce<Sum<Real>>([](Real x) { return x; }).all / max(tile.count, 1);
        const auto square = [=](Real x) { return (x - mean) * (x - mean); };
        return {Real(tile.count), mean, tile.template reduce_unpadded<Sum<Real>>(square).all};
    }

    // Chan's formula: the distance between the two means adds to the squares.
    __device__ static Value merge(Value a, Value b) {
        const Real count = a.count + b.count, share = quotient(b.count, fmax(count, Real(1))), distance = b.mean - a.mean;
        return {count, a.mean + distance * share, a.squares + b.squares + distance * (share * a.count) * distance};
    }
};

template <class Real> struct Squares : Sum<Real> {
    __device__ static Real padding() { return 0; }

    template <class Tile> __device__ static Real of(const Tile &tile) {
        return tile.template reduce<Sum<Real>>([](Real x) { return x * x; }).all;
    }
};

// Which of w and b there are. SHIFTED says that rows may be aligned otherwise than they are.
template <bool W, bool B, bool S, bool ST> struct Affine {
    static constexpr bool HAS_W = W, HAS_B = B, SHIFTED = S, STAGED = ST;
};

// The last pass.
template <class Tile, class Affine> struct Scaler {
    using T = typename Tile::T;
    using Real = typename Tile::Real;
    static constexpr int W = Tile::W, BATCH = Affine::SHIFTED ? (Affine::HAS_B ? 2 : 3) : Affine::HAS_B ? 3 : 5;

    // The elements of w or b that go with a packet: they start `shift` elements into `low`.
    struct Pair {
        Bits low, high;
    };

    const Tile &tile;
    const T *w, *b; // at place 0
    Real mean, scale;
    int shift;

    __device__ Scaler(const Tile &tile, Real mean, Real squares) : tile(tile), mean(mean) {
        const RowsArgs &args = tile.args;
        w = static_cast<const T *>(args.w) + tile.column;
        b = static_cast<const T *>(args.b) + tile.column;
        scale = rsqrt(squares / Real(args.length) + Real(args.eps));
        shift = Affine::SHIFTED ? tile.column & (W - 1) : 0;
    }

    __device__ Bits result(int k, Bits gains, Bits biases) const {
        Values<T> packet = tile.values(k);
        for (int i = 0; i < W; i++) {
            packet[i] = (packet[i] - mean) * scale;
            if (Affine::HAS_W) packet[i] *= unpack<T>(gains)[i];
            if (Affine::HAS_B) packet[i] += unpack<T>(biases)[i];
        }
        return pack<T>(packet);
    }

    __device__ Pair fetch(const T *vector, int k, bool wanted) const {
        const Bits *aligned = reinterpret_cast<const Bits *>(vector - shift) + k * (Tile::STEP / W);
        return {load_or_zero(wanted, aligned), Affine::SHIFTED ? load_or_zero(wanted, aligned + 1) : Bits{}};
    }

    __device__ Bits join(const Pair &pair) const { return straddle<T>(pair.low, pair.high, shift); }

    // Loads go out in batches. Teams of whole warps start at different packets and go round, so that what one
    // waits for, the others find in L1.
    __device__ void write_inside(Range inside) const {
        const int count = inside.last - inside.first;
        const auto next = [=](int k) { return k + 1 < inside.last ? k + 1 : inside.first; };
        int k = inside.first;
        if (Tile::STEP == WARP_SIZE * W) k += threadIdx.y * count >> (__ffs(blockDim.y) - 1);
#pragma unroll 1
        for (int left = count; left > 0; left -= BATCH) {
            Pair gains[BATCH] = {}, biases[BATCH] = {};
#pragma unroll
            for (int j = 0, ahead = k; j < BATCH; j++, ahead = next(ahead)) {
                if (Affine::HAS_W) gains[j] = fetch(w, ahead, j < left);
                if (Affine::HAS_B) biases[j] = fetch(b, ahead, j < left);
            }
#pragma unroll
            for (int j = 0; j < BATCH && j < left; j++, k = next(k))
                tile.put(k, result(k, join(gains[j]), join(biases[j])));
        }
    }

    __device__ void write() const {
        const Range inside =
            Affine::SHIFTED ? tile.packets_within(tile.begin + shift, tile.end + shift - 2 * W) : tile.whole;
        write_inside(inside);
        tile.for_each_outside(inside, [&](int k) {
            if (k * Tile::STEP >= tile.end) return;
            const Bits gains = Affine::HAS_W ? tile.template gather<true>(w, 1, k) : Bits{};
            const Bits biases = Affine::HAS_B ? tile.template gather<true>(b, 1, k) : Bits{};
            tile.template scatter<true>(k, result(k, gains, biases));
        });
    }
};

// A block's columns of w or b, in shared memory before its tile. A line's margin covers rows that start early.
template <class Tile> struct Columns {
    using T = typename Tile::T;
    static constexpr int W = Tile::W, MARGIN = ROWS_LINE_BYTES / sizeof(T);

    const Tile &tile;
    Bits *packets;
    i64 first; // column
    int count; // of packets

    __device__ Columns(const Tile &tile, int number) : tile(tile) {
        const int in_part = tile.args.packets * tile.team.size();
        count = in_part + MARGIN / W + 1;
        packets = &shared_memory<Bits>() + tile.args.vectors_at + number * count;
        first = i64(tile.part) * in_part * W - MARGIN;
    }

    __device__ void start_loading(const void *vector) const {
        const T *from = static_cast<const T *>(vector) + first;
        const int begin = max(-first, i64(0)), end = min(tile.args.length - first, i64(count * W));
        const int thread = threadIdx.y * tile.team.size() + tile.team.member(), threads = blockDim.y * tile.team.size();
        for (int p = begin / W + thread; p < end / W; p += threads) {
            if constexpr (__CUDA_ARCH__ >= 800)
                cp_async_if<sizeof(Bits)>(true, shared_address(packets + p), from + p * W);
            else
                packets[p] = load_or_zero(true, reinterpret_cast<const Bits *>(from) + p);
        }
        const int loose = end / W * W + thread;
        if (loose < end) reinterpret_cast<T *>(packets)[loose] = from[loose];
    }

    // What goes with the thread's packet k.
    template <bool SHIFTED> __device__ Values<T> beside(int k) const {
        const u32 place = tile.column - first;
        const Bits *at = packets + place / W + k * (Tile::STEP / W);
        return unpack<T>(SHIFTED ? straddle<T>(at[0], at[1], place % W) : at[0]);
    }
};

template <class Tile, class Affine> __device__ void prepare(const Tile &tile) {
    if (Affine::STAGED && Affine::HAS_W) Columns<Tile>(tile, 0).start_loading(tile.args.w);
    if (Affine::STAGED && Affine::HAS_B) Columns<Tile>(tile, Affine::HAS_W).start_loading(tile.args.b);
}

template <class Tile, class Affine, class Real> __device__ void write(const Tile &tile, Real mean, Real squares) {
    if constexpr (!Affine::STAGED) {
        Scaler<Tile, Affine>(tile, mean, squares).write();
    } else {
        const Real scale = rsqrt(squares / Real(tile.args.length) + Real(tile.args.eps));
        const Columns<Tile> w(tile, 0), b(tile, Affine::HAS_W);
        if constexpr (__CUDA_ARCH__ >= 800) {
            cp_async_commit();
            cp_async_wait<0>();
        }
        __syncthreads();
        tile.store([&](int k) {
            auto packet = tile.values(k);
            const auto gains = Affine::HAS_W ? w.template beside<Affine::SHIFTED>(k) : packet, biases = Affine::HAS_B ? b.template beside<Affine::SHIFTED>(k) : packet;
            for (int i = 0; i < Tile::W; i++) {
                packet[i] = (packet[i] - mean) * scale;
                if (Affine::HAS_W) packet[i] *= gains[i];
                if (Affine::HAS_B) packet[i] += biases[i];
            }
            return packet;
        });
    }
}

template <class Tile, class Affine> ROWS_KERNEL layer_norm(const __grid_constant__ RowsArgs args) {
    using Summary = Moments<typename Tile::Real>;
    normalise<Summary, Tile>(args, [](const Tile &tile) { prepare<Tile, Affine>(tile); },
        [](const Tile &tile, Summary row) { write<Tile, Affine>(tile, row.mean, row.squares); });
}

template <class Tile, class Affine> ROWS_KERNEL rms_norm(const __grid_constant__ RowsArgs args) {
    using Real = typename Tile::Real;
    normalise<Squares<Real>, Tile>(args, [](const Tile &tile) { prepare<Tile, Affine>(tile); },
        [](const Tile &tile, Real squares) { write<Tile, Affine>(tile, Real(0), squares); });
}
