// Takes a warp's 16 rows of sums to c. They leave in chunks one line wide, by way of the warp's own staging
// area, where the scattered pairs that its lanes hold become whole rows. No warp waits for another.
//
// Rounded to 16 bits, a tile needs half the registers, and there is room to hold it while the next tile is
// summed. Its chunks then leave one a step, and the tensor cores stand still only for the rounding.
#pragma once

#include "kernels/gemm/wgmma/scheduler.cuh"
#include "kernels/ptx/fragments.cuh"
#include "kernels/ptx/global.cuh"
#include "kernels/ptx/tma.cuh"

// BY_TMA needs a tensor map of c. Without ADDS, beta must be 0.
template <typename Tile, typename Sum, typename Out, bool BY_TMA, bool ADDS> class Epilogue {
    static constexpr int COUNT = Tile::BN / 2;
    static constexpr int CHUNK_COLUMNS = WGMMA_LINE_BYTES / sizeof(Out),
                         CHUNKS = ceil_div(Tile::BN, CHUNK_COLUMNS);
    static constexpr int CHUNK_BYTES = WGMMA_WARP_ROWS * WGMMA_LINE_BYTES, CHUNK_WORDS = 16;
    // A tile that is no multiple of a chunk ends in one that overlaps the one before, by this many columns.
    static constexpr int OVERLAP = CHUNKS * CHUNK_COLUMNS - Tile::BN;
    using Pair = Packet<Out, 2>;

    const GemmArgs &gemm;
    const TensorMap &map;
    const bool streaming;
    const int warp = warp_index();
    u32 words[CHUNKS * CHUNK_WORDS] = {};
    int batch = 0, row = 0, column = 0; // where the next chunk goes
    int held_chunks = 0;
    u32 buffer = 0;
    bool prefetched = false;

    __device__ Matrix<Out> destination() const {
        return Matrix<Out>(gemm.c, batch, gemm.m, gemm.n).from(row, column);
    }

    // Where a byte of a chunk lies under the TMA's swizzle, which also spreads a column over the banks.
    static __device__ int swizzled(int line, int byte) {
        return line * WGMMA_LINE_BYTES + (byte ^ line % 8 * 16);
    }

    static __device__ Pair old_pair(const Matrix<Out> &c, int i) {
        const int y = fragment_row(i), x = fragment_column(i);
        if constexpr (BY_TMA)
            return c.contains(y, x) ? *reinterpret_cast<const Pair *>(c.data + y * c.row_stride + x) : Pair{};
        else
            return {c.at_or_zero(y, x), c.at_or_zero(y, x + 1)};
    }

    static __device__ void stage(u8 *chunk, const u32 *words) {
        const int lane = lane_index();
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i += is_half<Out> ? 4 : 2) {
            if constexpr (is_half<Out>)
                store_matrices(shared_address(chunk) + swizzled(lane % 16, 8 * i + lane / 16 * 16),
                               words + i);
            else
                *reinterpret_cast<Packet<u32, 2> *>(
                    chunk + swizzled(fragment_row(i), 4 * fragment_column(i))) = {words[i], words[i + 1]};
        }
    }

    __device__ void copy_by_hand(const u8 *chunk) const {
        const Matrix<Out> c = destination();
        const int rows = int(min(c.rows, i64(WGMMA_WARP_ROWS)));
#pragma unroll
        for (int x = lane_index(), pass = 0; pass < CHUNK_COLUMNS / WARP_SIZE; pass++, x += WARP_SIZE) {
            Out values[WGMMA_WARP_ROWS];
#pragma unroll
            for (int y = 0; y < WGMMA_WARP_ROWS; y++)
                values[y] = *reinterpret_cast<const Out *>(chunk + swizzled(y, x * sizeof(Out)));
            const int wanted = x < c.columns ? rows : 0;
            Out *to = &c(0, x);
#pragma unroll
            for (int y = 0; y < WGMMA_WARP_ROWS; y++, to += c.row_stride)
                if (y < wanted) *to = values[y];
        }
    }

    __device__ void send(const u32 *chunk_words, bool last) {
        if (last) column -= OVERLAP;
        u8 *const chunk =
            Tile::shared() + Tile::STAGING_OFFSET + (warp * WGMMA_STAGING_LINES + buffer) * CHUNK_BYTES;
        buffer = (buffer + 1) % WGMMA_STAGING_LINES;
        if (BY_TMA && elected()) tma_wait_for_reads<WGMMA_STAGING_LINES - 1>();
        __syncwarp();
        stage(chunk, chunk_words);
        if constexpr (BY_TMA) fence_for_async_reads();
        __syncwarp();
        if constexpr (!BY_TMA)
            copy_by_hand(chunk);
        else if (elected())
            tma_store(shared_address(chunk), map, column, row, batch, streaming);
        column += CHUNK_COLUMNS;
    }

    // Sends off the first chunk that is held. The others move up, as registers cannot be indexed.
    __device__ void send_held_chunk() {
        send(words, --held_chunks == 0);
#pragma unroll
        for (int i = CHUNK_WORDS; i < HELD_REGISTERS; i++)
            words[i - CHUNK_WORDS] = words[i];
    }

    __device__ void flush() {
#pragma unroll 1
        while (HELD_REGISTERS > 0 && held_chunks > 0)
            send_held_chunk();
    }

    __device__ void prefetch_old(const Work &work) const {
        const Matrix<Out> c(gemm.c, work.batch, gemm.m, gemm.n);
        const int y = work.row + warp * WGMMA_WARP_ROWS + lane_index() / 2;
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk += 2) {
            const int x = work.column + (chunk + lane_index() % 2) * CHUNK_COLUMNS;
            if (c.contains(y, x)) prefetch_to_l2(&c(y, x));
        }
    }

  public:
    static constexpr int HELD_REGISTERS = is_half<Out> ? CHUNKS * CHUNK_WORDS : 0;

    __device__ Epilogue(const GemmArgs &gemm, const TensorMap &map, bool streaming)
        : gemm(gemm), map(map), streaming(streaming) {}

    // For each step of `work`. The old values are asked for late, so that they are still in L2 when needed.
    __device__ void meanwhile(const Work &work, int steps_left) {
        constexpr int AHEAD = 8; // steps
        if (HELD_REGISTERS > 0 && held_chunks > 0) send_held_chunk();
        if (ADDS && work.partial < 0 && steps_left <= AHEAD && !prefetched) {
            prefetch_old(work);
            prefetched = true;
        }
    }

    // c = alpha * sums + beta * c, at once or in later calls of `meanwhile`.
    __device__ void accept(const Sum (&sums)[COUNT], const Work &work) {
        flush();
        prefetched = false;
        batch = work.batch;
        row = work.row + warp * WGMMA_WARP_ROWS;
        column = work.column;
        if (row >= gemm.m) return;
        const Sum alpha = Sum(gemm.alpha), beta = Sum(gemm.beta);
        const Matrix<Out> c = destination();
#pragma unroll
        for (int i = 0; i < COUNT; i += 2) {
            Sum first = alpha * sums[i], second = alpha * sums[i + 1];
            if constexpr (ADDS) {
                const Pair old = old_pair(c, i);
                first += beta * convert<Sum>(old[0]);
                second += beta * convert<Sum>(old[1]);
            }
            if constexpr (is_half<Out>) {
                words[i / 2] = narrow_pair<Out>(first, second);
            } else {
                memcpy(&words[i], &first, sizeof first);
                memcpy(&words[i + 1], &second, sizeof second);
            }
        }
#pragma unroll
        for (int i = 1; i <= CHUNK_WORDS && OVERLAP > 0; i++)
            words[CHUNKS * CHUNK_WORDS - i] = words[Tile::BN * CHUNK_WORDS / CHUNK_COLUMNS - i];
        if constexpr (HELD_REGISTERS > 0) {
            held_chunks = CHUNKS;
        } else {
#pragma unroll
            for (int i = 0; i < CHUNKS; i++)
                send(words + i * CHUNK_WORDS, i == CHUNKS - 1);
        }
    }

    // The block's shared memory must outlast the TMA's reading of it.
    __device__ void close() {
        flush();
        if (BY_TMA && elected()) tma_wait_for_reads<0>();
    }
};

// Partial sums go to their workspace straight from registers: four lanes fill a 32-byte sector.
template <typename Tile, typename Sum>
__device__ void store_partials(const Sum (&sums)[Tile::BN / 2], const ScheduledGemmArgs &args,
                               const Work &work) {
    constexpr int PITCH = Tile::CLUSTER_N * Tile::BN;
    const int row = warp_index() * WGMMA_WARP_ROWS;
    if (work.row + row >= args.gemm.m) return;
    Sum *const to = static_cast<Sum *>(args.schedule.partials) + work.partial + row * PITCH;
#pragma unroll
    for (int i = 0; i < Tile::BN / 2; i += 2)
        *reinterpret_cast<Packet<Sum, 2> *>(to + fragment_row(i) * PITCH +
                                            fragment_column(i)) = {sums[i], sums[i + 1]};
}
