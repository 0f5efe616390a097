// f32 products from three f16 ones: high * high, and the cross terms high * low and low * high. The fourth is
// below f32's precision. See split_format.cuh.
//
// Tensor cores cut their sums where they should round, an error that would grow with k. So the leading
// products start afresh at each stage, and join the total by an ordinary addition while the cross terms run.
// Those weigh 2^-11, so they may stay in the tensor cores throughout.
#pragma once

#include "kernels/gemm/wgmma/split_format.cuh"
#include "kernels/gemm/wgmma/sums.cuh"
#include "kernels/ptx/fragments.cuh"
#include "kernels/ptx/mma.cuh"

// A warp's sums straight from the f32 operands, in f64, which holds any of their products exactly. Slow, and
// right for any data. a and b start at the warp's first row and column, and at its first k.
template <int COUNT, typename A, typename B>
__device__ void sum_in_f64(f32 (&values)[COUNT], const A &a, const B &b, int depth) {
    const int across = lane_index() / 4, along = lane_index() % 4;
    f64 sums[COUNT] = {};
#pragma unroll 1
    for (int first = 0; first < depth; first += 4) {
        const int k = first + along;
        const f64 upper = k < depth ? a.at_or_zero(across, k) : 0;
        const f64 lower = k < depth ? a.at_or_zero(across + 8, k) : 0;
        f32 columns[COUNT / 4];
#pragma unroll
        for (int j = 0; j < COUNT / 4; j++)
            columns[j] = k < depth ? b.at_or_zero(k, 8 * j + across) : 0;
#pragma unroll
        for (int j = 0; j < COUNT / 4; j++)
            mma_m16n8k4(sums + 4 * j, sums + 4 * j + 2, upper, lower, columns[j]);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] = f32(sums[i]);
}

// What a row of a or a column of b means for the sums that it takes part in.
struct Scaling {
    f32 root;      // of the factor that undoes its scale
    f32 least_sum; // of the terms' sizes, below which the bits that it lost could matter

    // A term with a factor that lost bits is off by up to 2^-36 * 2^15, and `depth` such errors must stay
    // within 2^-24 of the sum. But no sum will do if it is short: over so wide a range a few terms make up
    // all of it, and plain f32 would round them less. Beyond the edge of c any sum will do.
    static __device__ Scaling of(const Magnitudes *all, int index, int count, int depth) {
        const Magnitudes own = all[min(index, count - 1)];
        const f32 least_sum = !loses_bits(own) ? 0 : depth < 384 ? 0x1p90f : 8 * f32(depth);
        return {power_of_two(-scale_of(own) >> 1), index < count ? least_sum : -0x1p100f};
    }

    __device__ Scaling in_lane(int lane) const {
        return {__shfl_sync(FULL_WARP, root, lane), __shfl_sync(FULL_WARP, least_sum, lane)};
    }
};

// Each addition to a total rounds it, so the error would still grow as the root of k. With BANKS, the top 16
// bits of each total are put aside every few steps, and additions meet only the small remainder.
template <typename Tile, bool BANKS = false> struct SplitSums {
    using Sum = f32;
    using Out = f32;
    static constexpr int BK = SPLIT_LINE, COUNT = Tile::BN / 2;
    static constexpr int REGISTERS = 3 * COUNT + (BANKS ? COUNT / 2 : 0);

    f32 values[COUNT] = {}, leading[COUNT] = {}, cross[COUNT] = {};
    u32 banked[COUNT / 2] = {};       // two bf16 each
    int steps = warp_index() / 4 * 8; // the two warpgroups take turns to bank

    __device__ void start(u32 a, u32 b) {
        constexpr u32 NEXT = SLICE<MAJOR_K>, LOW = 2 * NEXT;
        wgmma_pin(leading);
        wgmma_fence();
        multiply(leading, a, b, false);
        multiply(leading, a + NEXT, b + NEXT);
        wgmma_commit();
#pragma unroll
        for (u32 slice = 0; slice < LOW; slice += NEXT) {
            multiply(cross, a + slice, b + LOW + slice);
            multiply(cross, a + LOW + slice, b + slice);
        }
        wgmma_commit();
    }

    __device__ void collect() {
        wgmma_pin(leading);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] += leading[i];
        if (BANKS && ++steps % 16 == 0) bank();
    }

    __device__ f32 banked_part(int i) const {
        return BANKS ? __uint_as_float(i % 2 == 0 ? banked[i / 2] << 16 : banked[i / 2] & 0xffff0000) : 0;
    }

    // Each difference is exact, and so is nearly every new remainder.
    __device__ void bank() {
#pragma unroll
        for (int i = 0; i < COUNT; i += 2) {
            const f32 first = banked_part(i), second = banked_part(i + 1);
            banked[i / 2] = narrow_pair<bf16>(first + values[i], second + values[i + 1]);
            values[i] += first - banked_part(i);
            values[i + 1] += second - banked_part(i + 1);
        }
    }

    // Undoes the scales, and starts again in f64 if any sum of the warp is in doubt.
    __device__ void finish(const WgmmaArgs &args, const Work &work) {
        wgmma_pin(cross);
        const GemmArgs &gemm = args.work.gemm;
        const int row = work.row + warp_index() * WGMMA_WARP_ROWS;
        if (row >= gemm.m) return;
        const Magnitudes *rows = args.a_rows + (gemm.a.batch_stride ? work.batch * gemm.m : 0);
        const Magnitudes *columns = args.b_columns + (gemm.b.batch_stride ? work.batch * gemm.n : 0);
        const bool sure = unscale(Scaling::of(rows, row + lane_index(), int(gemm.m), work.depth),
                                  columns + work.column, int(gemm.n) - work.column, work.depth);
        if (__all_sync(FULL_WARP, sure)) return;
        const Product<f32> product(gemm, work.batch);
        sum_in_f64(values, product.a.from(row, work.first_k), product.b.from(work.first_k, work.column),
                   work.depth);
    }

    static __device__ void multiply(f32 (&sums)[COUNT], u32 a, u32 b, bool add = true) {
        wgmma<f16, MAJOR_K, MAJOR_K>(sums, a, b, add);
    }

    // Returns whether all of this thread's sums have f32's accuracy. The total and half of the cross terms
    // each give a lower bound on the sum of the terms' sizes; both count, since either may cancel by chance.
    // An infinity's low half is NaN, so a sum that met an infinity or a NaN fails the comparison.
    __device__ bool unscale(Scaling own_row, const Magnitudes *columns, int column_count, int depth) {
        const int lane = lane_index();
        Scaling own_columns[ceil_div(Tile::BN, WARP_SIZE)];
#pragma unroll
        for (int j = 0; j * WARP_SIZE < Tile::BN; j++)
            own_columns[j] = Scaling::of(columns, j * WARP_SIZE + lane, column_count, depth);
        const Scaling halves[2] = {own_row.in_lane(fragment_row(0)), own_row.in_lane(fragment_row(2))};

        bool sure = true;
#pragma unroll
        for (int j = 0; j < COUNT / 2; j++) {
            const int upper = j / 2 * 4 + j % 2; // the first of the two sums in this column
            const Scaling column = own_columns[upper / 16].in_lane(fragment_column(upper) % WARP_SIZE);
#pragma unroll
            for (int half = 0, i = upper; half < 2; half++, i += 2) {
                const f32 sum = fmaf(cross[i], 1 / LOW_WEIGHT, values[i]) + banked_part(i);
                sure &= fmaf(fabsf(cross[i]), 0.5f, fabsf(sum)) >= halves[half].least_sum + column.least_sum;
                const f32 root = halves[half].root * column.root; // its square may be beyond f32's range
                values[i] = sum * root * root;
            }
        }
        return sure;
    }
};
