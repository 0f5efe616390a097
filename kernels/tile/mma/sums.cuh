// How a block's tile of c is divided among its warps, and the arithmetic on it.
#pragma once

#include "kernels/tile/mma/panel.cuh"
#include "kernels/tile/schedule.cuh"
#include "kernels/tile/split/format.cuh"

// A block computes BM x BN outputs, BK of the depth at a step. A thread holds TM x TN of them, and so a warp
// 8 TM x 4 TN, as TM / 2 strips. At 64 x 64, each ldmatrix feeds four multiplies.
template <int BM_, int BN_, int BK_, int TM, int TN, int STAGES_> struct MmaTile {
    static constexpr int BM = BM_, BN = BN_, BK = BK_, STAGES = STAGES_, THREADS = BM / TM * (BN / TN);
    static constexpr int STRIPS = TM / 2, COUNT = 2 * TN, WARPS_ACROSS = BN / (4 * TN);

    static __device__ int warp_row() { return threadIdx.x / WARP_SIZE / WARPS_ACROSS * 8 * TM; }
    static __device__ int warp_column() { return threadIdx.x / WARP_SIZE % WARPS_ACROSS * 4 * TN; }

    static __device__ Work own_work(const GemmSchedule &schedule, i64 k) {
        const Assignment assignment = assign_block(schedule, k);
        const TilePlace place = place_tile<BM, BN>(schedule, assignment.tile);
        return {int(place.batch),
                int(place.row),
                int(place.column),
                int(assignment.first_k),
                int(assignment.depth),
                i64(assignment.partial) * BM * BN,
                BN};
    }

    static __device__ Work strip(const Work &work, int i) {
        return work.from(warp_row() + i * STRIP_ROWS, warp_column());
    }

    // Calls `visit(i, strip)` for each of this warp's strips that starts inside a result of rows x columns.
    // With the sizes passed by value, some kernels take more registers.
    template <typename Rows, typename Columns, typename Visit>
    static __device__ __forceinline__ void for_each_strip(const Work &work, const Rows &rows,
                                                          const Columns &columns, Visit visit) {
#pragma unroll
        for (int i = 0; i < STRIPS; i++) {
            const Work strip = MmaTile::strip(work, i);
            if (strip.row >= rows || strip.column >= columns) return;
            visit(i, strip);
        }
    }

    // A warp's operands for 32 bytes of the depth: four words for each strip, and two for each 8 columns.
    struct Words {
        u32 a[STRIPS][4], b[COUNT / 2];

        template <typename Stage> __device__ void read(const Stage &stage, int slice) {
#pragma unroll
            for (int i = 0; i < STRIPS; i++)
                stage.a.template read<true>(a[i], warp_row(), i * STRIP_ROWS, slice);
#pragma unroll
            for (int j = 0; j < COUNT / 2; j += 4)
                stage.b.template read<false>(b + j, warp_column(), 4 * j, slice);
        }
    };

    // Calls `visit(strip, j)` for each 16 x 8 sums, which start at the strip's number 2j. In a serpentine,
    // each multiply shares an operand with the one before.
    template <typename Visit> static __device__ void for_each_product(Visit visit) {
#pragma unroll
        for (int j = 0; j < COUNT / 2; j += 2) {
#pragma unroll
            for (int step = 0; step < STRIPS; step++)
                visit(j / 2 % 2 ? STRIPS - 1 - step : step, j);
        }
    }
};

// In is f16, bf16, i8, or f32 for TF32.
template <typename Tile, typename In> struct MmaSums : Tile {
    using Fragment = typename Tile::Words;
    static constexpr int SLICE = MMA_SLICE_BYTES / sizeof(In);

    SumOf<In> values[Tile::STRIPS][Tile::COUNT] = {};

    template <typename Stage> __device__ void read(Fragment &words, const Stage &stage, int slice) const {
        words.read(stage, slice);
    }

    __device__ void accumulate(Fragment &words) {
        if constexpr (is_same<In, f32>) {
#pragma unroll
            for (int i = 0; i < 4 * Tile::STRIPS; i++)
                words.a[i / 4][i % 4] = round_to_tf32(words.a[i / 4][i % 4]);
#pragma unroll
            for (u32 &word : words.b)
                word = round_to_tf32(word);
        }
        Tile::for_each_product([&](int i, int j) { mma<In>(&values[i][2 * j], words.a[i], words.b + j); });
    }
};

// The sums of precision "split": see split/format.cuh. Each leading product joins the total by itself.
template <typename Tile> struct MmaSums<Tile, SplitF32> : Tile {
    static_assert(Tile::BK == SPLIT_LINE);
    static constexpr int SLICE = MMA_SLICE_BYTES / sizeof(f16);
    struct Fragment {
        typename Tile::Words high, low;
    };

    f32 values[Tile::STRIPS][Tile::COUNT] = {}, cross[Tile::STRIPS][Tile::COUNT] = {};

    template <typename Stage> __device__ void read(Fragment &words, const Stage &stage, int slice) const {
        words.high.read(stage, slice);
        words.low.read(stage, SPLIT_LINE / SLICE + slice);
    }

    __device__ void accumulate(const Fragment &words) {
        Tile::for_each_product([&](int i, int j) {
            f32 leading[4] = {};
            mma<f16>(leading, words.high.a[i], words.high.b + j);
            mma<f16>(&cross[i][2 * j], words.high.a[i], words.low.b + j);
#pragma unroll
            for (int n = 0; n < 4; n++)
                values[i][2 * j + n] += leading[n];
        });
        Tile::for_each_product(
            [&](int i, int j) { mma<f16>(&cross[i][2 * j], words.low.a[i], words.high.b + j); });
    }

    __device__ void add_cross_terms(int strip) {
#pragma unroll
        for (int i = 0; i < Tile::COUNT; i++)
            values[strip][i] = fmaf(cross[strip][i], 1 / LOW_WEIGHT, values[strip][i]);
    }
};
