// The step that a radix sort repeats: a block orders its tile of elements by one digit, and keeps the order
// of elements whose digits are equal. An element's new place is the sum of three counts:
//
//   the tile's elements with a lower digit     a scan over the digits
//   those with its digit in earlier warps      a scan over the warps
//   those with its digit earlier in its warp   votes, 32 elements at a time, and a running count
#pragma once

#include "kernels/sort/keys.cuh"

// The sum of `x` over this lane and the lower ones.
template <class Count> __device__ inline Count warp_scan(Count x) {
#pragma unroll
    for (int step = 1; step < WARP_SIZE; step *= 2) {
        const Count lower = __shfl_up_sync(FULL_WARP, x, step);
        if (threadIdx.x % WARP_SIZE >= step) x += lower;
    }
    return x;
}

// Thread d gives the count of digit d, and gets the sum over the lower digits. All of the block must call it.
template <class Count> __device__ inline Count sum_below(Count count, Count (&warp_sums)[WARP_SIZE]) {
    const u32 warp = threadIdx.x / WARP_SIZE;
    const Count inclusive = warp_scan(count);
    if (threadIdx.x % WARP_SIZE == WARP_SIZE - 1) warp_sums[warp] = inclusive;
    __syncthreads();
    Count below = inclusive - count;
#pragma unroll
    for (int w = 0; w < SORT_DIGITS / WARP_SIZE - 1; w++) {
        const Count sum = warp_sums[w];
        below += w < warp ? sum : 0;
    }
    return below;
}

// The lanes that have the same digit. A vote for each bit is quicker than __match_any_sync, whose time grows
// with the number of different values.
__device__ inline u32 lanes_alike(u32 digit) {
    u32 alike = FULL_WARP;
#pragma unroll
    for (int bit = 0; bit < SORT_DIGIT_BITS; bit++) {
        u32 agreeing; // In C++, the same takes twice as many instructions.
        asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                     "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
                     : "=r"(agreeing)
                     : "r"(digit), "r"(1 << bit));
        alike &= agreeing;
    }
    return alike;
}

// It lives in shared memory.
template <int THREADS, int ITEMS> struct Ranker {
    static_assert(THREADS >= SORT_DIGITS, "each digit has a thread");
    static constexpr int WARPS = THREADS / WARP_SIZE, TILE = THREADS * ITEMS;

    u32 counts[WARPS][SORT_DIGITS];
    u32 warp_sums[WARP_SIZE];

    // Where a thread's item i lies in the tile. A warp has a run of it, and reads 32 neighbours at a time.
    __device__ static u32 position(int i) {
        return threadIdx.x / WARP_SIZE * (WARP_SIZE * ITEMS) + i * WARP_SIZE + threadIdx.x % WARP_SIZE;
    }

    // Turns each item's digit into its place in the ordered tile. Thread d gets the place where digit d
    // starts.
    __device__ u32 rank(u32 (&items)[ITEMS]) {
        u32 *const own = counts[threadIdx.x / WARP_SIZE];
        rank_in_warp(items, own);
        __syncthreads();
        const u32 start = counts_to_starts();
        __syncthreads();
#pragma unroll
        for (u32 &item : items)
            item = own[item % SORT_DIGITS] + item / SORT_DIGITS;
        return start;
    }

  private:
    // Puts above each digit the number of the warp's earlier elements that have it.
    __device__ static void rank_in_warp(u32 (&items)[ITEMS], u32 *own) {
        const u32 lane = threadIdx.x % WARP_SIZE, lower_lanes = (1u << lane) - 1;
#pragma unroll
        for (int first = 0; first < SORT_DIGITS; first += WARP_SIZE)
            own[first + lane] = 0;
#pragma unroll
        for (u32 &item : items) {
            const u32 alike = lanes_alike(item);
            __syncwarp();
            const u32 earlier = own[item] + __popc(alike & lower_lanes);
            __syncwarp();
            if (alike >> lane == 1) own[item] = earlier + 1; // the last of them
            item += earlier * SORT_DIGITS;
        }
    }

    __device__ u32 counts_to_starts() {
        const u32 digit = threadIdx.x;
        u32 total = 0;
        for (int warp = 0; warp < WARPS && digit < SORT_DIGITS; warp++)
            total += counts[warp][digit];
        const u32 start = sum_below(total, warp_sums);
        u32 next = start;
        for (int warp = 0; warp < WARPS && digit < SORT_DIGITS; warp++) {
            const u32 count = counts[warp][digit];
            counts[warp][digit] = next;
            next += count;
        }
        return start;
    }
};

// What lies past the end of the data has the highest digit, so it stays at the end of the tile.
constexpr u32 PADDING_DIGIT = SORT_DIGITS - 1;
