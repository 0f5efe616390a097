// Layer norm is (x - mean) / sqrt(variance + eps) * w + b. RMS norm is the same with a mean of 0.
//
// The variance is summed about the mean, in a second pass over the tile. The mean square less the squared mean
// would save that pass, but cancels when the mean is large.
//
// w and b are twice as many bytes as the row. If each row fetched them from L2, that would be the limit, and
// not the memory. So the teams of a block take the same columns of several rows, and share them through L1.
#include "kernels/rows/board.cuh"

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

// The last pass. SHIFTED says that rows may be aligned otherwise than w and b, so that the elements which go
// with a packet lie across two of theirs.
template <bool HAS_W, bool HAS_B, bool SHIFTED> struct Affine {
    template <class Tile, class Real> __device__ static void write(const Tile &tile, Real mean, Real squares) {
        using T = typename Tile::T;
        constexpr int W = Tile::W;
        const RowsArgs &args = tile.args;
        const Real scale = rsqrt(squares / Real(args.length) + Real(args.eps));
        const T *w = static_cast<const T *>(args.w) + tile.column, *b = static_cast<const T *>(args.b) + tile.column;

        const auto result = [&](int k, auto fetch) {
            const Values<T> gains = unpack<T>(HAS_W ? fetch(w) : Bits{}), biases = unpack<T>(HAS_B ? fetch(b) : Bits{});
            Values<T> packet = tile.values(k);
            for (int i = 0; i < W; i++) {
                packet[i] = (packet[i] - mean) * scale;
                if (HAS_W) packet[i] *= gains[i];
                if (HAS_B) packet[i] += biases[i];
            }
            return pack<T>(packet);
        };

        const int shift = SHIFTED ? tile.column & (W - 1) : 0;
        const Range inside = SHIFTED ? tile.packets_within(tile.begin + shift, tile.end + shift - 2 * W) : tile.whole;
        // Teams of whole warps start at different packets, so that what one waits for, the others find in L1.
        const int count = inside.last - inside.first;
        int k = inside.first + (Tile::STEP == WARP_SIZE * W ? threadIdx.y * count >> (__ffs(blockDim.y) - 1) : 0);
#pragma unroll 2
        for (int n = 0; n < count; n++, k = k + 1 < inside.last ? k + 1 : inside.first) {
            tile.put(k, result(k, [&](const T *vector) {
                const uint4 *aligned = reinterpret_cast<const uint4 *>(vector - shift) + k * (Tile::STEP / W);
                const Bits low = same_bits<Bits>(__ldg(aligned));
                return SHIFTED ? straddle<T>(low, same_bits<Bits>(__ldg(aligned + 1)), shift) : low;
            }));
        }
        tile.for_each_outside(inside, [&](int k) {
            if (k * Tile::STEP >= tile.end) return;
            const auto fetch = [&](const T *vector) { return tile.template gather<true>(vector, 1, k); };
            tile.template scatter<true>(k, result(k, fetch));
        });
    }
};

template <class Tile, class Affine> ROWS_KERNEL layer_norm(const __grid_constant__ RowsArgs args) {
    using Summary = Moments<typename Tile::Real>;
    normalise<Summary, Tile>(args, [](const Tile &tile, Summary row) { Affine::write(tile, row.mean, row.squares); });
}

template <class Tile, class Affine> ROWS_KERNEL rms_norm(const __grid_constant__ RowsArgs args) {
    using Real = typename Tile::Real;
    normalise<Squares<Real>, Tile>(args, [](const Tile &tile, Real squares) { Affine::write(tile, Real(0), squares); });
}
