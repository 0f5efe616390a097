// Stores the only strip of a warp straight from its registers, which is over sooner than the TMA's way. All
// that it needs is worked out while the first stage is on its way. The rows of c are made of aligned chunks,
// and beta is 0.
#pragma once

#include "kernels/tile/store.cuh"

template <typename Out, typename Sum, int COUNT> class LastStrip {
    static constexpr int ELEMENTS = CHUNK_BYTES / sizeof(Out), SUMS = 2 * ELEMENTS;
    static constexpr int STORES = ceil_div(COUNT, SUMS), APART = 4; // for a row; chunks from one to the next

    Chunk *rows[2] = {};
    int columns[2] = {}; // that c has from there on
    bool ahead = false;  // this lane is the first of a row that starts within a sector
    bool straddles = false;
    Sum alpha = 0;

    __device__ void store_chunk(int half, int index, const Chunk &chunk) const {
        store_if(index * APART * ELEMENTS < columns[half], rows[half] + index * APART, chunk);
    }

  public:
    __device__ void aim(const GemmArgs &gemm, const Work &strip) {
        const Matrix<Out> c(gemm.c, strip.batch, gemm.m, gemm.n);
        const int own = gathered_column<Out>();
        alpha = __shfl_sync(FULL_WARP, Sum(gemm.alpha), 0);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const int row = strip.row + fragment_row(2 * half);
            rows[half] = reinterpret_cast<Chunk *>(c.data + row * c.row_stride + strip.column + own);
            columns[half] = row < c.rows ? min(int(c.columns) - strip.column, 2 * COUNT) - own : 0;
            asm volatile("" : "+l"(rows[half]), "+r"(columns[half])); // or it would be put off
        }
        ahead = own == 0 && u64(rows[0]) % SECTOR_BYTES != 0;
        straddles = __any_sync(FULL_WARP, ahead);
    }

    // Four lanes store 64 bytes of a row at a time, and L2 is slow to take part of a sector. So if a row
    // starts within a sector, its first lane keeps a store ahead of the others, and completes their last
    // sector.
    __device__ void store(const Sum (&sums)[COUNT]) const {
        Sum scaled[STORES * SUMS] = {};
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            scaled[i] = alpha * sums[i];
        const auto gather = [&](int half, int i) { return gather_chunk<Out>(scaled + i * SUMS + 2 * half); };
        if (!straddles) {
#pragma unroll
            for (int i = 0; i < 2 * STORES; i++)
                store_chunk(i % 2, i / 2, gather(i % 2, i / 2));
            return;
        }
#pragma unroll
        for (int half = 0; half < 2; half++) {
            Chunk current = gather(half, 0);
            store_chunk(half, ahead ? 0 : STORES, current);
#pragma unroll
            for (int i = 0; i < STORES; i++) {
                const Chunk next = i + 1 < STORES ? gather(half, i + 1) : Chunk{};
                if (ahead) current = next;
                store_chunk(half, i + ahead, current);
                current = next;
            }
        }
    }
};
