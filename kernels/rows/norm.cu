// Layer norm is (x - mean) / sqrt(variance + eps) * w + b. RMS norm is the same with a mean of 0.
//
// The variance is summed about the mean, in a second pass over the tile. The mean square less the squared
// mean would save that pass, but cancels when the mean is large.
//
// w and b come from L1 or L2 as they are needed. In shared memory they would leave less room for rows.
// A row's packets start at aligned addresses, and so at any column. Shifting w and b to match would cost as
// many instructions as the arithmetic, so prepare.cu makes a copy of them for each shift that occurs.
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
        const Real count = a.count + b.count, share = quotient(b.count, fmax(count, Real(1))),
                   distance = b.mean - a.mean;
        return {count, a.mean + distance * share,
                a.squares + b.squares + distance * (share * a.count) * distance};
    }
};

template <class Real> struct Squares : Sum<Real> {
    __device__ static Real padding() { return 0; }

    template <class Tile> __device__ static Real of(const Tile &tile) {
        return tile.template reduce<Sum<Real>>([](Real x) { return x * x; }).all;
    }
};

// Which of w and b there are.
template <bool W, bool B> struct Affine { static constexpr bool HAS_W = W, HAS_B = B; };

// The last pass.
template <class Tile, class Affine> struct Scaler {
    using T = typename Tile::T;
    using Real = typename Tile::Real;
    static constexpr int W = Tile::W, LANES = Tile::STEP / W, AHEAD = Affine::HAS_B ? 3 : 5;

    // The elements of w and b that go with a packet.
    struct Terms {
        Bits gains, biases;
    };

    const Tile &tile;
    const Bits *w, *b;  // at place 0
    Terms queue[AHEAD]; // a packet's terms are asked for AHEAD packets before they are needed
    Real mean, scale;

    __device__ explicit Scaler(const Tile &tile) : tile(tile) {
        const RowsArgs &args = tile.args;
        const int shift = tile.column & (W - 1), copy = __popc(args.shifts & ((1 << shift) - 1));
        const i64 packet = copy * args.pitch + (tile.column >> (__ffs(W) - 1));
        w = static_cast<const Bits *>(args.w) + packet;
        b = static_cast<const Bits *>(args.b) + packet;
        wait_for_previous_kernel(); // which may be making the copies
#pragma unroll
        for (int j = 0; j < AHEAD; j++)
            if (tile.whole.first + j < tile.whole.last) queue[j] = fetch(tile.whole.first + j);
    }

    __device__ Terms fetch(int k) const {
        return {Affine::HAS_W ? w[k * LANES] : Bits{}, Affine::HAS_B ? b[k * LANES] : Bits{}};
    }

    __device__ Bits result(int k, const Terms &terms) const {
        Values<T> packet = tile.values(k);
        for (int i = 0; i < W; i++) {
            packet[i] = (packet[i] - mean) * scale;
            if (Affine::HAS_W) packet[i] *= unpack<T>(terms.gains)[i];
            if (Affine::HAS_B) packet[i] += unpack<T>(terms.biases)[i];
        }
        return pack<T>(packet);
    }

    __device__ void write_whole(Range whole) {
#pragma unroll 1
        for (int k = whole.first; k < whole.last; k += AHEAD) {
#pragma unroll
            for (int j = 0; j < AHEAD && k + j < whole.last; j++) {
                tile.put(k + j, result(k + j, queue[j]));
                if (k + j + AHEAD < whole.last) queue[j] = fetch(k + j + AHEAD);
            }
        }
    }

    __device__ void write(Real squares) {
        write(Moments<Real>{0, 0, squares});
    }

    __device__ void write(Moments<Real> row) {
        mean = row.mean;
        scale = rsqrt(row.squares / Real(tile.args.length) + Real(tile.args.eps));
        write_whole(tile.whole);
        tile.for_each_outside(tile.whole, [&](int k) {
            const int place = k * Tile::STEP;
            if (place < tile.end && place + W > tile.begin)
                tile.template scatter<true>(k, result(k, fetch(k)));
        });
    }
};

template <class Tile, class Affine> ROWS_KERNEL layer_norm(const __grid_constant__ RowsArgs args) {
    normalise<Moments<typename Tile::Real>, Scaler<Tile, Affine>, Tile>(args);
}

template <class Tile, class Affine> ROWS_KERNEL rms_norm(const __grid_constant__ RowsArgs args) {
    normalise<Squares<typename Tile::Real>, Scaler<Tile, Affine>, Tile>(args);
}
