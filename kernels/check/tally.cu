// Compares a result with its answer in one pass, and leaves a Tally for each block, which the host merges.
// Dtypes and strides are run-time values, so every check shares one compiled kernel. The branches on them are
// uniform, and an f32 with its f64 answer and bound is 20 bytes, which take longer to load than to judge.
#include "kernels/check/tally.h"
#include "kernels/prelude.cuh"

// A thread has this many elements of each input in flight, a block's width apart.
using Offsets = i64[TALLY_UNROLL][TALLY_OPERANDS];
using Words = u64[TALLY_UNROLL];

// Answers and bounds are streamed: they should not push the data of a kernel that is being timed out of L2.
template <class T, int OPERAND>
__device__ __forceinline__ void load_as(const void *data, const Offsets &offsets, Words &words) {
#pragma unroll
    for (int i = 0; i < TALLY_UNROLL; i++) {
        const T *address = static_cast<const T *>(data) + offsets[i][OPERAND];
        words[i] = OPERAND == TALLY_GOT ? *address : __ldcs(address);
    }
}

template <int OPERAND>
__device__ __forceinline__ void load(const TallyInput &input, const Offsets &offsets, Words &words) {
    if (!input.data) {
#pragma unroll
        for (int i = 0; i < TALLY_UNROLL; i++)
            words[i] = input.constant;
    } else if (OPERAND == TALLY_BOUND || input.size == 8) {
        load_as<u64, OPERAND>(input.data, offsets, words);
    } else if (input.size == 4) {
        load_as<u32, OPERAND>(input.data, offsets, words);
    } else if (input.size == 2) {
        load_as<u16, OPERAND>(input.data, offsets, words);
    } else {
        load_as<u8, OPERAND>(input.data, offsets, words);
    }
}

// Elements past the end stand on the last one, so that every load is safe.
__device__ __forceinline__ void locate(const TallyArgs &args, i64 first, Offsets &offsets) {
    const TallyDim &row = args.dims[0];
    i64 column = args.rank == 1 ? first : i64(u64(first) % u64(row.size));
    tally_offsets(&args, first, offsets[0]);
    if (column + (TALLY_UNROLL - 1) * TALLY_THREADS < row.size) {
#pragma unroll
        for (int i = 1; i < TALLY_UNROLL; i++)
#pragma unroll
            for (int t = 0; t < TALLY_OPERANDS; t++)
                offsets[i][t] = offsets[i - 1][t] + TALLY_THREADS * row.strides[t];
        return;
    }
#pragma unroll
    for (int i = 1; i < TALLY_UNROLL; i++) {
        i64 index = first + i * TALLY_THREADS;
        tally_offsets(&args, index < args.count ? index : args.count - 1, offsets[i]);
    }
}

// Leaves the whole block's tally in its first thread, merged in a fixed order.
__device__ __forceinline__ void merge_block(Tally &mine) {
    __shared__ Tally handed[TALLY_THREADS / 2];
#pragma unroll 1
    for (int half = TALLY_THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) handed[threadIdx.x - half] = mine;
        __syncthreads();
        if (threadIdx.x < half) tally_merge(&mine, &handed[threadIdx.x]);
        __syncthreads();
    }
}

__global__ void __launch_bounds__(TALLY_THREADS, TALLY_BLOCKS_PER_SM)
    tally(const __grid_constant__ TallyArgs args) {
    constexpr i64 PER_BLOCK = TALLY_THREADS * TALLY_UNROLL;
    Tally mine = {};
    for (i64 first = blockIdx.x * PER_BLOCK + threadIdx.x; first < args.count;
         first += gridDim.x * PER_BLOCK) {
        Offsets offsets;
        Words got, want, bound;
        locate(args, first, offsets);
        load<TALLY_GOT>(args.got, offsets, got);
        load<TALLY_WANT>(args.want, offsets, want);
        load<TALLY_BOUND>(args.bound, offsets, bound);
#pragma unroll
        for (int i = 0; i < TALLY_UNROLL; i++) {
            if (first + i * TALLY_THREADS >= args.count) break;
            i64 position = offsets[i][TALLY_POSITION];
            bool wrong = tally_add(&mine, &args, Element{got[i], want[i], bound[i], position});
            if (args.mask) args.mask[position] = wrong;
        }
    }
    merge_block(mine);
    if (threadIdx.x == 0) args.partials[blockIdx.x] = mine;
}
