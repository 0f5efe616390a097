// softmax(x) = exp(x - top) / sum, where top is the row's maximum and sum is that of the numerators.
//
// The tile is passed over three times: for top, for sum, and to write. The last pass computes the
// exponentials again, since the tile has no room for them in f32. That is affordable: an SM computes 16 a
// clock, and memory brings it about 5 elements of bf16 in that time.
#include "kernels/rows/normalise.cuh"

template <class Real> constexpr Real LARGEST = is_same<Real, f32> ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;

// For f32 it is two instructions, and results below 2^-126 become 0.
__device__ inline f32 exponential(f32 x) {
    f32 result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * 1.44269504f));
    return result;
}

__device__ inline f64 exponential(f64 x) {
    return exp(x);
}

// It passes over NaN, which still reaches the sum.
template <class Real> struct Highest {
    __device__ static Real identity() { return -LARGEST<Real>; }
    __device__ static Real merge(Real a, Real b) { return fmax(a, b); }
};

// The sum of exp(x - top). Top is kept finite, so a part that is masked with -inf throughout sums to 0.
template <class Real> struct Exponentials {
    using Value = Exponentials;
    Real top, sum;

    __device__ static Real padding() { return Real(__uint_as_float(0xff800000)); } // -inf
    __device__ static Value identity() { return {-LARGEST<Real>, 0}; }

    template <class Tile> __device__ static Value of(const Tile &tile) {
        const Real top =
            fmin(tile.template reduce<Highest<Real>>([](Real x) { return x; }).all, LARGEST<Real>);
        return {top, tile.template reduce<Sum<Real>>([=](Real x) { return exponential(x - top); }).all};
    }

    // The sum with the lower top is scaled to the higher one, as in an online softmax.
    __device__ static Value merge(Value a, Value b) {
        const Value high = a.top > b.top ? a : b, low = a.top > b.top ? b : a;
        return {high.top, high.sum + low.sum * exponential(low.top - high.top)};
    }
};

// The last pass.
template <class Tile, bool LOG> struct Divider {
    using Real = typename Tile::Real;
    const Tile &tile;

    __device__ void write(Exponentials<Real> row) const {
        const Real sum = row.sum + row.sum * 0; // NaN if the row holds +inf, as in PyTorch
        const Real scale = LOG ? log(sum) : 1 / sum;
        tile.store([&](int k) {
            auto packet = tile.values(k);
            for (Real &x : packet.values)
                x = LOG ? x - row.top - scale : exponential(x - row.top) * scale;
            return packet;
        });
    }
};

template <class Tile, bool LOG> ROWS_KERNEL softmax(const __grid_constant__ RowsArgs args) {
    normalise<Exponentials<typename Tile::Real>, Divider<Tile, LOG>, Tile>(args);
}

// Only a row's last part needs the whole sum, so a row of any length is read once.
template <class Tile> ROWS_KERNEL logsumexp(const __grid_constant__ RowsArgs args) {
    using Summary = Exponentials<typename Tile::Real>;
    const Tile tile(args, blockIdx.x);
    tile.load(Summary::padding());
    Summary row = Summary::of(tile);
    if (args.parts > 1) {
        const Board<Summary, Tile> board(tile);
        board.post(row);
        if (tile.part < args.parts - 1) return;
        row = board.all();
    }
    if (tile.team.member() == 0 && tile.row < args.rows)
        *tile.out = convert<typename Tile::T>(row.top + log(row.sum));
}
