// The f64 main loop: a ring of shared-memory stages filled by cp.async, feeding two sets of registers.
//
// It knows nothing of where operands come from. A loader names the Panel that it fills as `Layout`, and has
// the two functions of fma_mainloop's loaders:
//
//     void load_first(u32 to, int depth)   the first `depth` <= BK of k, and zeros in the rest
//     void load(u32 to, bool wanted)       the next BK; must not touch memory unless `wanted`
//
// One multiply keeps a tensor core busy for 16 cycles, so a loader's instructions are nearly free.
#pragma once

#include "kernels/gemm/mma/tile.cuh"
#include "kernels/ptx/cp_async.cuh"

// Adds `depth` >= 1 products to each of the tile's sums.
template <typename Tile, typename LoaderA, typename LoaderB>
__device__ void mma_mainloop(Tile &tile, LoaderA &a, LoaderB &b, i64 depth) {
    constexpr int BK = Tile::BK, STAGES = Tile::STAGES, SLICES = BK / Tile::SLICE;
    static_assert(SLICES % 2 == 0);
    struct Stage {
        typename LoaderA::Layout a;
        typename LoaderB::Layout b;
    };
    auto &stages = shared_memory<Stage[STAGES]>();

    const int steps = int(ceil_div(depth, BK)), ragged = int(depth - i64(steps - 1) * BK);
    a.load_first(shared_address(&stages[0].a), ragged);
    b.load_first(shared_address(&stages[0].b), ragged);
    cp_async_commit();
#pragma unroll 1
    for (int step = 1; step < STAGES - 1; step++) {
        a.load(shared_address(&stages[step].a), step < steps);
        b.load(shared_address(&stages[step].b), step < steps);
        cp_async_commit();
    }
    cp_async_wait<STAGES - 2>();
    __syncthreads();

    typename Tile::Fragment fragments[2];
    int reading = 0, filling = STAGES - 1;
    tile.read(fragments[0], stages[0], 0);
#pragma unroll 1
    for (int left = steps; left > 0; left--) {
#pragma unroll
        for (int slice = 0; slice < SLICES - 1; slice++) {
            tile.read(fragments[(slice + 1) % 2], stages[reading], slice + 1);
            tile.accumulate(fragments[slice % 2]);
            // In two lots, so that the next fragment does not queue behind all of the copies.
            if (slice == 0) a.load(shared_address(&stages[filling].a), left >= STAGES);
            if (slice == SLICES / 2 - 1) b.load(shared_address(&stages[filling].b), left >= STAGES);
        }

        // The one barrier says both that the next stage has arrived and that this one, whose last fragment is
        // already in registers, may be refilled.
        cp_async_commit();
        cp_async_wait<STAGES - 2>();
        __syncthreads();
        filling = reading;
        reading = reading == STAGES - 1 ? 0 : reading + 1;
        tile.read(fragments[0], stages[reading], 0);
        tile.accumulate(fragments[1]);
    }
}
