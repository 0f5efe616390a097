// A team is the threads of a block that work on one row. threadIdx.y tells the teams apart.
//
// A team has blockDim.z groups of LANES = blockDim.x lanes. The lanes of a group are neighbours in a warp,
// and talk by shuffles. Groups talk through shared memory. So the block's shape suits it to the data:
//
//   short rows                      {8, 16, 1}    four rows to a warp
//   long rows                       {32, 1, 4}    four warps to a row
//   rows that lie side by side      {1, 32, 16}   a warp reads one element from each of 32 rows
//
// Every thread of the block must make the same calls.
#pragma once

#include "kernels/prelude.cuh"

// A monoid says how to merge two values, and which value changes nothing.
template <class Real> struct Sum {
    using Value = Real;
    __device__ static Real identity() { return 0; }
    __device__ static Real merge(Real a, Real b) { return a + b; }
};

// A value of any size as 32-bit words, for shuffles and for the board.
template <class Value> struct Words {
    static constexpr int COUNT = sizeof(Value) / 4;
    u32 words[COUNT];

    __device__ static Words of(Value value) {
        Words split;
        memcpy(split.words, &value, sizeof value);
        return split;
    }

    __device__ Value value() const {
        Value joined;
        memcpy(&joined, words, sizeof joined);
        return joined;
    }
};

template <class Value> struct Merged {
    Value before; // of the groups before this thread's
    Value all;
};

template <int LANES> struct Team {
    void *scratch; // shared memory, with room for a value from each group of the block

    __device__ static int size() { return LANES * blockDim.z; }
    __device__ static int member() { return threadIdx.z * LANES + threadIdx.x; }

    // The value of the lane `distance` earlier in the group. The first lanes get their own.
    template <class Value> __device__ static Value from_earlier_lane(Value value, int distance) {
        auto split = Words<Value>::of(value);
        for (u32 &word : split.words)
            if (LANES > 1) word = __shfl_up_sync(FULL_WARP, word, distance, LANES);
        return split.value();
    }

    template <class Value> __device__ static Value from_last_lane(Value value) {
        auto split = Words<Value>::of(value);
        for (u32 &word : split.words)
            if (LANES > 1) word = __shfl_sync(FULL_WARP, word, LANES - 1, LANES);
        return split.value();
    }

    // Merges each lane's value with those of all earlier lanes of its group.
    template <class Monoid, class Value> __device__ static Value scan_lanes(Value value) {
#pragma unroll
        for (int distance = 1; distance < LANES; distance *= 2) {
            const Value merged = Monoid::merge(from_earlier_lane(value, distance), value);
            if (threadIdx.x >= distance) value = merged;
        }
        return value;
    }

    // Merges a value from each member. The order is fixed, so the result is the same in every run.
    template <class Monoid, class Value> __device__ Merged<Value> merge(Value value) const {
        value = from_last_lane(scan_lanes<Monoid>(value));
        if (blockDim.z == 1) return {Monoid::identity(), value};

        Value *of_groups = static_cast<Value *>(scratch) + threadIdx.y;
        if (threadIdx.x == 0) of_groups[threadIdx.z * blockDim.y] = value;
        __syncthreads();
        Merged<Value> merged = {Monoid::identity(), of_groups[0]};
#pragma unroll 1
        for (int group = 1; group < blockDim.z; group++) {
            if (group == threadIdx.z) merged.before = merged.all;
            merged.all = Monoid::merge(merged.all, of_groups[group * blockDim.y]);
        }
        __syncthreads();
        return merged;
    }
};
