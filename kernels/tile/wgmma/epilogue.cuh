// Takes a warp's 16 rows of sums to c. They leave in chunks, by way of the warp's own staging buffers, so no
// warp waits for another.
//
// The registers that the sums leave free hold as many chunks as they can while the next tile is summed. Those
// chunks then leave one a step, and the tensor cores stand still only for the others. Rounded to 16 bits, a
// whole tile fits. When beta is not 0, its old values come in through the same registers during its last
// step.
#pragma once

#include "kernels/ptx/global.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/tile/wgmma/staging.cuh"

// Unless it leaves by elements, c needs a tensor map. Without ADDS, beta must be 0.
template <typename Tile, typename Sums, typename Out, WgmmaOutput OUTPUT, bool ADDS> class Epilogue {
    using Sum = typename Sums::Sum;
    using Chunk = StagedChunk<Out>;
    using Pair = Packet<Out, 2>;
    using Words = Packet<u32, 4>;
    static constexpr int COUNT = Tile::BN / 2, CHUNKS = ceil_div(Tile::BN, Chunk::COLUMNS);
    // A tile that is no multiple of a chunk ends in one that overlaps the one before, by this many columns.
    static constexpr int OVERLAP = CHUNKS * Chunk::COLUMNS - Tile::BN;
    static constexpr bool BY_TMA = OUTPUT != WGMMA_OUT_ELEMENTS;
    static constexpr int ROOM =
        Tile::SUM_REGISTERS - Sums::REGISTERS - (ADDS && !(is_half<Out> && BY_TMA) ? 32 : 0);
    static constexpr bool HOLDS = ROOM > 0 && (Tile::PERSISTENT || ADDS);
    static constexpr int FITTING = HOLDS ? ROOM / Chunk::WORDS : 0;
    static constexpr int HELD = FITTING < CHUNKS ? FITTING : CHUNKS;
    static constexpr bool PRELOADS = ADDS && BY_TMA && is_half<Out> && HELD == CHUNKS;
    static_assert(OUTPUT != WGMMA_OUT_COLUMNS || (sizeof(Out) == 4 && !ADDS));

    const GemmArgs &gemm;
    const TensorMap &map;
    const bool streaming;
    const int warp = warp_index();
    const Sum alpha = __shfl_sync(FULL_WARP, Sum(gemm.alpha), 0); // or it would be fetched when needed
    u32 words[HELD * Chunk::WORDS + 1];
    int batch = 0, row = 0, column = 0; // of the strip that is leaving
    int next = CHUNKS;                  // of its chunks
    u32 buffer = 0;
    bool prefetched = false;

    __device__ Matrix<Out> destination() const {
        return Matrix<Out>(gemm.c, batch, gemm.m, gemm.n).from(row, column);
    }

    static __device__ constexpr int first_column(int chunk) {
        return chunk * Chunk::COLUMNS - (chunk == CHUNKS - 1 ? OVERLAP : 0);
    }

    // The buffer that was sent longest ago, once nothing is reading it.
    __device__ Chunk free_buffer() const {
        if (BY_TMA && elected()) tma_wait_for_reads<WGMMA_STAGING_LINES - 1>();
        __syncwarp();
        return {Tile::shared() + Tile::STAGING_OFFSET + (warp * WGMMA_STAGING_LINES + buffer) * Chunk::BYTES};
    }

    __device__ void send(const u32 *chunk_words) {
        const Chunk chunk = free_buffer();
        const int first = column + first_column(next++);
        buffer = (buffer + 1) % WGMMA_STAGING_LINES;
        if constexpr (OUTPUT == WGMMA_OUT_COLUMNS)
            chunk.from_registers_by_columns(chunk_words);
        else
            chunk.from_registers(chunk_words);
        if constexpr (BY_TMA) fence_for_async_reads();
        __syncwarp();
        if constexpr (!BY_TMA)
            chunk.to_matrix(destination().from(0, first - column));
        else if (constexpr bool TURNS = OUTPUT == WGMMA_OUT_COLUMNS; elected())
            tma_store(shared_address(chunk.data), map, TURNS ? row : first, TURNS ? first : row, batch,
                      streaming);
    }

    // The others move up, as registers cannot be indexed.
    __device__ void send_held_chunk() {
        send(words);
#pragma unroll
        for (int i = Chunk::WORDS; i < HELD_REGISTERS; i++)
            words[i - Chunk::WORDS] = words[i];
    }

    __device__ void flush() {
#pragma unroll 1
        while (HELD > 0 && next < CHUNKS)
            send_held_chunk();
    }

    __device__ void prefetch_old(const Work &strip) const {
        const Matrix<Out> c(gemm.c, strip.batch, gemm.m, gemm.n);
        int lane = lane_index();
        asm volatile("" : "+r"(lane)); // or the addresses would be held through the main loop
        const int y = strip.row + lane / 2;
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk += 2) {
            const int x = strip.column + (chunk + lane % 2) * Chunk::COLUMNS;
            if (c.contains(y, x)) prefetch_to_l2(&c(y, x));
        }
    }

    // Eight lanes read a line of a chunk, 16 bytes each: words i to i + 3 are from row i + lane / 8.
    __device__ void preload_old(const Work &strip) {
        const Matrix<Out> c(gemm.c, strip.batch, gemm.m, gemm.n);
#pragma unroll
        for (int i = 0; i < CHUNKS * Chunk::WORDS; i += 4) {
            const int y = strip.row + i % Chunk::WORDS + lane_index() / 8;
            const int x = strip.column + first_column(i / Chunk::WORDS) + lane_index() % 8 * 8;
            const Words old =
                c.contains(y, x) ? *reinterpret_cast<const Words *>(c.data + y * c.row_stride + x) : Words{};
            memcpy(words + i, &old, sizeof old);
        }
    }

    // Puts the old values of the chunk at column `first` of the tile in its words, each beside its sum.
    __device__ void fetch_old(int first, u32 *chunk_words) const {
        const Matrix<Out> c = destination().from(0, first);
        if constexpr (BY_TMA && !PRELOADS) {
            const Matrix<Out> own = c.from(fragment_row(0), fragment_column(0));
#pragma unroll
            for (int i = 0; i < Chunk::COLUMNS / 4; i++) {
                const int y = i % 2 * 8, x = i / 2 * 8;
                const Pair *from = reinterpret_cast<const Pair *>(own.data + y * own.row_stride + x);
                const Pair old = own.contains(y, x) ? *from : Pair{};
                memcpy(chunk_words + i * sizeof old / sizeof(u32), &old, sizeof old);
            }
        } else {
            const Chunk chunk = free_buffer();
            if constexpr (!BY_TMA) chunk.from_matrix(c);
#pragma unroll
            for (int i = 0; PRELOADS && i < Chunk::WORDS; i += 4)
                chunk.template at<Words>(i + lane_index() / 8, lane_index() % 8 * 16) = {
                    chunk_words[i], chunk_words[i + 1], chunk_words[i + 2], chunk_words[i + 3]};
            __syncwarp();
            chunk.to_registers(chunk_words);
        }
    }

    // Makes the words of the chunk at column `first` of the tile.
    __device__ void make_words(const Sum *sums, int first, u32 *word) const {
        const Sum beta = Sum(gemm.beta);
        if constexpr (ADDS) fetch_old(first, word);
        sums += first / 2;
#pragma unroll
        for (int i = 0; i < Chunk::COLUMNS / 2; i += 2, word += sizeof(Pair) / sizeof(u32)) {
            Packet<Sum, 2> pair = {sums[i], sums[i + 1]};
            if constexpr (ADDS) {
                Pair old;
                memcpy(&old, word, sizeof old);
                pair = {pair[0] + beta * convert<Sum>(old[0]), pair[1] + beta * convert<Sum>(old[1])};
            }
            if constexpr (is_half<Out>)
                *word = narrow_pair<Out>(pair[0], pair[1]);
            else
                memcpy(word, &pair, sizeof pair);
        }
    }

  public:
    static constexpr int HELD_REGISTERS = HELD * Chunk::WORDS;
    static constexpr bool SUITS_LAST_STRIP =
        OUTPUT == WGMMA_OUT_ROWS && !ADDS && Sums::REGISTERS <= 128 && Tile::BN <= 192;

    __device__ Epilogue(const GemmArgs &gemm, const TensorMap &map, bool streaming)
        : gemm(gemm), map(map), streaming(streaming) {
        if (BY_TMA && warp == 0 && elected()) tma_prefetch_map(map);
    }

    // For each step of a strip. The old values are asked for late, so that they are still in L2 when needed.
    __device__ void meanwhile(const Work &strip, int steps_left) {
        constexpr int AHEAD = 8; // steps
#pragma unroll 1
        while (Tile::PERSISTENT && HELD > 0 && next < CHUNKS) {
            send_held_chunk();
            if (CHUNKS - next <= steps_left * (CHUNKS > 2 ? 2 : 1)) break;
        }
        if (ADDS && Tile::is_whole(strip) && steps_left <= AHEAD && !prefetched) {
            prefetch_old(strip);
            prefetched = true;
        }
        if (PRELOADS && Tile::is_whole(strip) && steps_left == 0) preload_old(strip);
    }

    // c = alpha * sums + beta * c, at once or in later calls of `meanwhile`.
    __device__ void accept(Sum (&sums)[COUNT], const Work &strip) {
        prefetched = false;
        if (strip.row >= gemm.m) return;
        batch = strip.batch, row = strip.row, column = strip.column, next = 0;
        if (alpha != 1) {
#pragma unroll
            for (Sum &sum : sums)
                sum *= alpha;
        }
        // Each chunk is made before the one before it is sent, as they may overlap.
        constexpr int SENT = CHUNKS - HELD;
        u32 made[SENT + 1][Chunk::WORDS];
#pragma unroll
        for (int i = 0; i <= CHUNKS; i++) {
            if (i < CHUNKS)
                make_words(sums, first_column(i), i < SENT ? made[i] : words + (i - SENT) * Chunk::WORDS);
            if (i > 0 && i <= SENT) send(made[i - 1]);
        }
    }

    // The block's shared memory must outlast the TMA's reading of it.
    __device__ void close() {
        flush();
        if (BY_TMA && elected()) tma_wait_for_reads<0>();
    }
};
