// Layer norm is (x - mean) / sqrt(variance + eps) * w + b. RMS norm is the same with a mean of 0.
//
// The variance is summed about the mean, in a second pass over the tile. The mean square less the squared
// mean would save that pass, but cancels when the mean is large.
//
// w and b come from L1 or L2 as they are needed. In shared memory they would leave less room for rows.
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

// Which of w and b there are. SHIFTED says that rows may be aligned otherwise than they are.
template <bool W, bool B, bool S> struct Affine { static constexpr bool HAS_W = W, HAS_B = B, SHIFTED = S; };

// The last pass.
template <class Tile, class Affine> struct Scaler {
    using T = typename Tile::T;
    using Real = typename Tile::Real;
    static constexpr int W = Tile::W, BATCH = Affine::SHIFTED ? (Affine::HAS_B ? 2 : 3)
                                              : Affine::HAS_B ? 3
                                                              : 5;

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

template <class Tile, class Affine> ROWS_KERNEL layer_norm(const __grid_constant__ RowsArgs args) {
    using Summary = Moments<typename Tile::Real>;
    normalise<Summary, Tile>(args, [](const Tile &tile, Summary row) {
        Scaler<Tile, Affine>(tile, row.mean, row.squares).write();
    });
}

template <class Tile, class Affine> ROWS_KERNEL rms_norm(const __grid_constant__ RowsArgs args) {
    using Real = typename Tile::Real;
    normalise<Squares<Real>, Tile>(
        args, [](const Tile &tile, Real squares) { Scaler<Tile, Affine>(tile, 0, squares).write(); });
}
