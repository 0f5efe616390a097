// Reads and writes through indices, a thread for each index. A warp's indices and items are neighbours in
// memory. Its slots are neighbours too when whole rows are chosen, and otherwise cost a 32-byte sector each.
#include "kernels/index/args.h"
#include "kernels/prelude.cuh"

using Word = unsigned long long; // CUDA's name for the 64 bits that its atomics take

// Calls `use` with the place of each of this thread's indices, and reports those that are out of range.
template <class Use> __device__ void for_each_place(const IndexArgs &args, Use use) {
    const i64 threads = i64(gridDim.x) * INDEX_THREADS;
    for (i64 n = i64(blockIdx.x) * INDEX_THREADS + threadIdx.x; n < args.count; n += threads) {
        const IndexPlace place = index_place(&args, n);
        if (place.in_range)
            use(place);
        else
            atomicMin(reinterpret_cast<Word *>(args.first_bad), Word(n));
    }
}

template <class T> __global__ void gather(const __grid_constant__ IndexArgs args) {
    for_each_place(args, [&](IndexPlace place) {
        static_cast<T *>(args.items)[place.item] = static_cast<const T *>(args.table)[place.slot];
    });
}

template <class T> __global__ void scatter(const __grid_constant__ IndexArgs args) {
    for_each_place(args, [&](IndexPlace place) {
        static_cast<T *>(args.table)[place.slot] = static_cast<const T *>(args.items)[place.item];
    });
}

// The table holds sums, which are at least 32 bits wide.
template <class T> __global__ void scatter_add(const __grid_constant__ IndexArgs args) {
    using Sum = Either<is_float<T>, Arithmetic<T>, Either<sizeof(T) == 8, Word, u32>>;
    for_each_place(args, [&](IndexPlace place) {
        const T item = static_cast<const T *>(args.items)[place.item];
        atomicAdd(static_cast<Sum *>(args.table) + place.slot, convert<Sum>(item));
    });
}

// Atomics on one address take turns, so few bins would make the whole GPU queue at L2. Each block counts in
// shared memory instead, and adds to the table once for each bin.
__global__ void bincount(const __grid_constant__ IndexArgs args) {
    u32 *const counts = &shared_memory<u32>();
    for (int bin = threadIdx.x; bin < args.slots; bin += INDEX_THREADS)
        counts[bin] = 0;
    __syncthreads();
    for_each_place(args, [&](IndexPlace place) { atomicAdd(&counts[place.slot], 1); });
    __syncthreads();
    for (int bin = threadIdx.x; bin < args.slots; bin += INDEX_THREADS)
        if (counts[bin] > 0) atomicAdd(static_cast<Word *>(args.table) + bin, Word(counts[bin]));
}
