// Rows of a few dozen elements at most. An element's place is the number of others that come before it,
// so each thread just counts them. That is n comparisons an element, but they need only one barrier, and the
// threads of a row all read the same word of shared memory.
#include "kernels/sort/keys.cuh"

template <class T>
__global__ void __launch_bounds__(SORT_SHORT_THREADS) sort_short_rows(const SortArgs args) {
    __shared__ Key<T> keys[SORT_SHORT_THREADS];
    const u32 length = args.length, rows_here = SORT_SHORT_THREADS / length, own = threadIdx.x % length;
    const i64 row = i64(blockIdx.x) * rows_here + threadIdx.x / length;
    const bool active = threadIdx.x < rows_here * length && row < args.rows;

    const Bits<T> value = active ? static_cast<const Bits<T> *>(args.values)[row * length + own] : 0;
    const Key<T> key = keys[threadIdx.x] = key_of<T>(value, args.descending);
    __syncthreads();
    if (!active) return;

    const Key<T> *const others = keys + threadIdx.x - own;
    u32 place = 0;
    for (u32 i = 0; i < length; i++)
        place += i < own ? others[i] <= key : others[i] < key;
    if (place >= args.kept) return;
    static_cast<Bits<T> *>(args.sorted_values)[row * args.kept + place] = value;
    static_cast<i64 *>(args.sorted_indices)[row * args.kept + place] = own + 1;
}
