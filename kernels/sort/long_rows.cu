// Rows of many tiles: a radix sort with a pass for each byte of the key, the lowest first. A pass is three
// kernels, so no block ever waits for another.
//
//   count_digits   how often each digit occurs in each tile
//   scan_counts    from that, where each tile's elements go among those of the same digit
//   move_tiles     orders each tile in shared memory, so that the elements of a digit leave as one run
//
// A pass over f32 reads a value twice, writes it once, and reads and writes an index. Indices have 32 bits
// until the last pass, if the row allows it, which makes 20 bytes an element where 64 bits would make 28.
#include "kernels/ptx/global.cuh"
#include "kernels/sort/tile.cuh"

// The tile that a block works on.
template <int TILE> struct Tile {
    i64 row, number, first; // `first` counts from the start of the row
    u32 count;

    __device__ Tile(const SortArgs &args)
        : row(blockIdx.x / u32(args.tiles)), number(blockIdx.x % u32(args.tiles)), first(number * TILE),
          count(min(i64(TILE), args.length - first)) {}

    template <class T> __device__ const T *in(const void *rows, const SortArgs &args) const {
        return static_cast<const T *>(rows) + row * args.length + first;
    }

    template <class Index> __device__ Index &count_of(u32 digit, const SortArgs &args) const {
        return static_cast<Index *>(args.counts)[(row * SORT_DIGITS + digit) * args.tiles + number];
    }
};

template <class T, class Index, int THREADS, int ITEMS>
__global__ void __launch_bounds__(THREADS) count_digits(const SortArgs args) {
    __shared__ u32 counts[SORT_DIGITS];
    const Tile<THREADS * ITEMS> tile(args);
    const Bits<T> *const values = tile.template in<Bits<T>>(args.values, args) + threadIdx.x;
    Key<T> value[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        value[i] = i * THREADS + threadIdx.x < tile.count ? __ldg(values + i * THREADS) : 0;
    if (threadIdx.x < SORT_DIGITS) counts[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (i * THREADS + threadIdx.x < tile.count)
            atomicAdd(&counts[digit_of<T>(value[i], args.descending, args.shift)], 1);
    __syncthreads();
    if (threadIdx.x < SORT_DIGITS) tile.template count_of<Index>(threadIdx.x, args) = counts[threadIdx.x];
}

// A warp for each digit of each row. Each count becomes the sum of those in earlier tiles.
template <class Index> __global__ void scan_counts(const SortArgs args) {
    constexpr int LOADS = 16; // on their way together, since there are too few warps to hide their latency
    const i64 line = i64(blockIdx.x) * SORT_SCAN_WARPS + threadIdx.x / WARP_SIZE;
    const u32 lane = threadIdx.x % WARP_SIZE, tiles = args.tiles;
    Index *const counts = static_cast<Index *>(args.counts) + line * tiles;
    Index total = 0;
    for (u32 first = 0; first < tiles; first += LOADS * WARP_SIZE) {
        Index count[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            count[i] = first + i * WARP_SIZE + lane < tiles ? counts[first + i * WARP_SIZE + lane] : 0;
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const u32 at = first + i * WARP_SIZE + lane;
            if (at - lane >= tiles) break;
            const Index inclusive = warp_scan(count[i]);
            if (at < tiles) counts[at] = total + inclusive - count[i];
            total += __shfl_sync(FULL_WARP, inclusive, WARP_SIZE - 1);
        }
    }
    if (lane == 0) static_cast<Index *>(args.totals)[line] = total;
}

template <class T, class Index, int THREADS, int ITEMS> struct OrderedTile {
    Index indices[THREADS * ITEMS];
    Bits<T> values[THREADS * ITEMS];
    Index moves[SORT_DIGITS]; // what a digit's elements add to their place in the tile, for that in the row
    Index warp_sums[WARP_SIZE];
    Ranker<THREADS, ITEMS> ranker;
};

// `Written` is Index, or i64 in the last pass.
template <class T, class Index, class Written, int THREADS, int ITEMS>
__global__ void __launch_bounds__(THREADS, 1024 / THREADS) move_tiles(const SortArgs args) {
    auto &ordered = shared_memory<OrderedTile<T, Index, THREADS, ITEMS>>();
    const Tile<THREADS * ITEMS> tile(args);
    const auto digit = [&](Key<T> value) { return digit_of<T>(value, args.descending, args.shift); };
    const auto position = [&](int i) { return ordered.ranker.position(i); };

    const Bits<T> *const values = tile.template in<Bits<T>>(args.values, args) + position(0);
    const Index *const indices = tile.template in<Index>(args.indices, args);
    Key<T> value[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        value[i] = position(i) < tile.count ? __ldg(values + i * WARP_SIZE) : 0;
    // The indices wait in L2 while the tile is ranked, since registers are too few for them.
    if (args.indices && threadIdx.x * ITEMS < tile.count) prefetch_to_l2(indices + threadIdx.x * ITEMS);
    const bool has_digit = threadIdx.x < SORT_DIGITS;
    const Index total =
        has_digit ? static_cast<Index *>(args.totals)[tile.row * SORT_DIGITS + threadIdx.x] : 0;
    const Index in_earlier_tiles = has_digit ? tile.template count_of<Index>(threadIdx.x, args) : 0;
    const Index start_in_row = sum_below(total, ordered.warp_sums) + in_earlier_tiles;
    if (has_digit) ordered.moves[threadIdx.x] = start_in_row;

    u32 place[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        place[i] = position(i) < tile.count ? digit(value[i]) : PADDING_DIGIT;
    const u32 start_in_tile = ordered.ranker.rank(place);
    if (has_digit) ordered.moves[threadIdx.x] -= start_in_tile;
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        ordered.values[place[i]] = value[i];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const bool is_stored = args.indices && position(i) < tile.count;
        ordered.indices[place[i]] =
            is_stored ? __ldg(indices + position(i)) : Index(tile.first) + position(i) + 1;
    }
    __syncthreads();

    Bits<T> *const sorted_values = static_cast<Bits<T> *>(args.sorted_values) + tile.row * args.kept;
    Written *const sorted_indices = static_cast<Written *>(args.sorted_indices) + tile.row * args.kept;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const u32 at = i * THREADS + threadIdx.x;
        const Index to = ordered.moves[digit(ordered.values[at])] + at;
        const bool is_kept = at < tile.count && to < Index(args.kept);
        store_if(is_kept, sorted_values + to, ordered.values[at]);
        store_if(is_kept, sorted_indices + to, Written(ordered.indices[at]));
    }
}
