// Rows that fit in a tile. A block takes as many as fit and runs every pass of a radix sort in shared memory,
// so each element is read once and written once. It sorts its rows as if they were one, and then by the
// number of the row, which parts them again and leaves each in order.
#include "kernels/sort/tile.cuh"

template <class T, int THREADS, int ITEMS> struct WholeRows {
    Bits<T> values[THREADS * ITEMS];
    u16 origins[THREADS * ITEMS]; // where in the tile each was at first
    Ranker<THREADS, ITEMS> ranker;

    template <class Digit> __device__ void order_by(u32 count, Digit digit) {
        Key<T> value[ITEMS];
        u32 origin[ITEMS], place[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            value[i] = values[ranker.position(i)];
            origin[i] = origins[ranker.position(i)];
            place[i] = ranker.position(i) < count ? digit(value[i], origin[i]) : PADDING_DIGIT;
        }
        ranker.rank(place);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            values[place[i]] = value[i];
            origins[place[i]] = origin[i];
        }
        __syncthreads();
    }
};

template <class T, int THREADS, int ITEMS>
__global__ void __launch_bounds__(THREADS) sort_whole_rows(const SortArgs args) {
    auto &tile = shared_memory<WholeRows<T, THREADS, ITEMS>>();
    const u32 length = args.length, rows_here = THREADS * ITEMS / length;
    const i64 first_row = i64(blockIdx.x) * rows_here;
    const u32 count = min(i64(rows_here), args.rows - first_row) * length;

    const Bits<T> *const values = static_cast<const Bits<T> *>(args.values) + first_row * length;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const u32 at = tile.ranker.position(i); // so each thread reads back only what it wrote
        tile.values[at] = at < count ? __ldg(values + at) : 0;
        tile.origins[at] = at;
    }
#pragma unroll 1
    for (int shift = 0; shift < 8 * sizeof(T); shift += SORT_DIGIT_BITS)
        tile.order_by(count, [&](Key<T> value, u32) { return digit_of<T>(value, args.descending, shift); });
    if (count > length) tile.order_by(count, [&](Key<T>, u32 origin) { return origin / length; });

    for (u32 at = threadIdx.x; at < count; at += THREADS) {
        const u32 row = at / length, place = at % length;
        if (place >= args.kept) continue;
        const i64 to = (first_row + row) * args.kept + place;
        static_cast<Bits<T> *>(args.sorted_values)[to] = tile.values[at];
        static_cast<i64 *>(args.sorted_indices)[to] = tile.origins[at] - row * length + 1;
    }
}
