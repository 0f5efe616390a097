// An inclusive scan that reads and writes each element once, however long the row is.
//
// The first pass only totals the tile, so that later parts have its note as soon as can be. The second starts
// from the total of all that lies before: earlier parts, then earlier groups of the team. It scans each
// packet within its thread, and the packets' totals across the lanes.
//
// A block waits only for blocks with lower numbers, which the GPU starts first.
#include "kernels/rows/board.cuh"

template <class Real> struct Product {
    using Value = Real;
    __device__ static Real identity() { return 1; }
    __device__ static Real merge(Real a, Real b) { return a * b; }
};

template <template <class> class Operation, class Tile>
ROWS_KERNEL scan(const __grid_constant__ RowsArgs args) {
    using Real = typename Tile::Real;
    using Team = typename Tile::Team;
    using Monoid = Operation<Real>;
    constexpr int LAST = Tile::W - 1;

    const Tile tile(args, blockIdx.x);
    tile.load(Monoid::identity());
    const Merged<Real> groups = tile.template reduce<Monoid>([](Real x) { return x; });
    Real carry = groups.before;
    if (args.parts > 1) {
        const Board<Monoid, Tile> board(tile);
        board.post(groups.all);
        carry = Monoid::merge(board.before(), carry);
    }

    tile.store([&](int k) {
        auto packet = tile.values(k);
        for (int i = 1; i <= LAST; i++)
            packet[i] = Monoid::merge(packet[i - 1], packet[i]);
        const Real through = Monoid::merge(carry, Team::template scan_lanes<Monoid>(packet[LAST]));
        const Real earlier = Team::from_earlier_lane(through, 1), start = threadIdx.x == 0 ? carry : earlier;
        for (Real &x : packet.values)
            x = Monoid::merge(start, x);
        carry = Team::from_last_lane(through);
        return packet;
    });
}
