// What softmax and the norms share: a summary of the whole row, and then a pass that writes.
//
// Usually a block keeps its tile while it waits for the row's other parts. That needs all of them on the GPU
// at once. For longer rows each tile gets two blocks: one summarises it, and a later one reads it again and
// writes. The two kinds take turns, with the writers `lag` tiles behind. So the second read comes from L2 if
// a row fits there, and no block waits for a later one.
#pragma once

#include "kernels/rows/board.cuh"

struct Turn {
    u32 tile;
    bool summarises, writes;
};

// With a lag of 2 and 5 tiles, the blocks are S0 S1 S2 W0 S3 W1 S4 W2 W3 W4.
__device__ inline Turn turn_of(u32 block, u32 tiles, u32 lag) {
    if (lag == 0) return {block, true, true};
    if (block < lag) return {block, true, false};
    if (block >= 2 * tiles - lag) return {block - tiles, false, true};
    const bool writes = (block - lag) % 2;
    return {(block - lag) / 2 + (writes ? 0 : lag), !writes, writes};
}

// If this block is one that writes, makes a Writer and gives it the row's summary. The Writer is made before
// the wait for the other parts, so that loads of its own can overlap that.
template <class Summary, class Writer, class Tile> __device__ void normalise(const RowsArgs &args) {
    const Turn turn = turn_of(blockIdx.x, args.tiles, args.lag);
    const Tile tile(args, turn.tile);
    tile.load(Summary::padding());
    const typename Summary::Value summary = turn.summarises ? Summary::of(tile) : Summary::identity();
    if (args.parts > 1 && turn.summarises) Board<Summary, Tile>(tile).post(summary);
    if (!turn.writes) return;
    Writer writer{tile};
    writer.write(args.parts > 1 ? Board<Summary, Tile>(tile).all() : summary);
}
