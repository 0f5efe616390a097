// The first k of a long row, without sorting it. Cut the row into chunks, and rank each by its first key in
// sorted order. An element outside the k leading chunks has k others before it, so only those chunks need
// sorting. With chunks of about sqrt(length / k), the two sorts are small, and the row is read once.
#include "kernels/sort/keys.cuh"

// A thread's number in the grid.
__device__ inline i64 thread_number() {
    return i64(blockIdx.x) * SELECT_THREADS + threadIdx.x;
}

// Past the end of the row it is the highest key, which a stable sort leaves behind the real ones.
template <class T> __device__ Key<T> key_at(const SelectArgs &args, i64 row, i64 position) {
    const Bits<T> *const values = static_cast<const Bits<T> *>(args.values) + row * args.length;
    return position < args.length ? key_of<T>(__ldg(values + position), args.descending) : highest<Key<T>>;
}

// The place in its row of a candidate, which is one of the elements of the leading chunks.
__device__ inline i64 position_of(const SelectArgs &args, i64 row, i64 candidate) {
    return (args.leading[row * args.kept + candidate / args.chunk] - 1) * args.chunk + candidate % args.chunk;
}

// A warp for each chunk.
template <class T> __global__ void lowest_keys(const SelectArgs args) {
    const i64 warp = thread_number() / WARP_SIZE, row = warp / args.chunks;
    if (row >= args.rows) return;
    const i64 first = warp % args.chunks * args.chunk + threadIdx.x % WARP_SIZE;
    Key<T> least = highest<Key<T>>;
#pragma unroll 8
    for (i64 i = 0; i < args.chunk; i += WARP_SIZE)
        least = min(least, key_at<T>(args, row, first + i));
    for (int step = 1; step < WARP_SIZE; step *= 2)
        least = min(least, __shfl_xor_sync(FULL_WARP, least, step));
    if (threadIdx.x % WARP_SIZE == 0) static_cast<Bits<T> *>(args.keys)[warp] = least;
}

// A thread for each candidate.
template <class T> __global__ void candidate_keys(const SelectArgs args) {
    const i64 n = thread_number(), candidates = args.kept * args.chunk, row = n / candidates;
    if (row >= args.rows) return;
    static_cast<Bits<T> *>(args.keys)[n] = key_at<T>(args, row, position_of(args, row, n % candidates));
}

// A thread for each result. It turns an index among the candidates into one in the row, and fetches the
// value.
template <class T> __global__ void finish_selection(const SelectArgs args) {
    const i64 n = thread_number(), row = n / args.kept;
    if (row >= args.rows) return;
    const i64 position = position_of(args, row, args.indices[n] - 1);
    static_cast<Bits<T> *>(args.selected)[n] =
        static_cast<const Bits<T> *>(args.values)[row * args.length + position];
    args.indices[n] = position + 1;
}
