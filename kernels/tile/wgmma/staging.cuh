// A chunk is 16 rows of c by one line, and a warp's unit of traffic with c. In registers it is 16 words a
// lane, scattered as the tensor cores leave sums; in shared memory it is whole rows, as global memory wants.
#pragma once

#include "kernels/ptx/fragments.cuh"
#include "kernels/tile/matrix.cuh"
#include "kernels/tile/wgmma/tile.cuh"

template <typename T> struct StagedChunk {
    static constexpr int COLUMNS = LINE_BYTES / sizeof(T), WORDS = 16;
    static constexpr int BYTES = STRIP_ROWS * LINE_BYTES;

    u8 *data;

    // Under the TMA's swizzle, which also spreads a column over the banks.
    template <typename Value> __device__ Value &at(int row, int byte) const {
        return *reinterpret_cast<Value *>(data + row * LINE_BYTES + (byte ^ row % 8 * 16));
    }

    __device__ void from_registers(const u32 *words) const {
#pragma unroll
        for (int i = 0; i < WORDS; i += is_half<T> ? 4 : 2) {
            if constexpr (is_half<T>)
                store_matrices(matrix_row(i), words + i);
            else
                pair(i) = {words[i], words[i + 1]};
        }
    }

    // For a c whose columns are contiguous. Each is 64 bytes long, under the TMA's swizzle for that length.
    __device__ void from_registers_by_columns(const u32 *words) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            *reinterpret_cast<u32 *>(data + fragment_column(i) * 64 +
                                     (fragment_row(i) * 4 ^ lane_index() % 4 * 16)) = words[i];
    }

    __device__ void to_registers(u32 *words) const {
#pragma unroll
        for (int i = 0; i < WORDS; i += is_half<T> ? 4 : 2) {
            if constexpr (is_half<T>)
                load_matrices(matrix_row(i), words + i);
            else
                words[i] = pair(i)[0], words[i + 1] = pair(i)[1];
        }
    }

    // These two take a matrix of any strides that starts at the chunk's corner, and go element by element.
    __device__ void to_matrix(const Matrix<T> &c) const {
        for_each_column(c, [&](int x, int rows, T *element) {
            T values[STRIP_ROWS];
#pragma unroll
            for (int y = 0; y < STRIP_ROWS; y++)
                values[y] = at<T>(y, x * sizeof(T));
#pragma unroll
            for (int y = 0; y < STRIP_ROWS; y++, element += c.row_stride)
                if (y < rows) *element = values[y];
        });
    }

    __device__ void from_matrix(const Matrix<T> &c) const {
        for_each_column(c, [&](int x, int rows, const T *element) {
            T values[STRIP_ROWS] = {};
#pragma unroll
            for (int y = 0; y < STRIP_ROWS; y++, element += c.row_stride)
                if (y < rows) values[y] = *element;
#pragma unroll
            for (int y = 0; y < STRIP_ROWS; y++)
                at<T>(y, x * sizeof(T)) = values[y];
        });
    }

  private:
    // The row that this lane names for the 16-bit matrices of words i to i + 3.
    __device__ u32 matrix_row(int i) const {
        return shared_address(&at<u8>(lane_index() % 16, 8 * i + lane_index() / 16 * 16));
    }

    __device__ Packet<u32, 2> &pair(int i) const {
        return at<Packet<u32, 2>>(fragment_row(i), 4 * fragment_column(i));
    }

    // Lanes take neighbouring columns. `visit` learns how many of a column's rows c has, and the first.
    template <typename Visit> static __device__ void for_each_column(const Matrix<T> &c, Visit visit) {
        const int rows = int(min(c.rows, i64(STRIP_ROWS)));
#pragma unroll
        for (int first = 0; first < COLUMNS; first += WARP_SIZE) {
            const int x = first + lane_index();
            visit(x, x < c.columns ? rows : 0, &c(0, x));
        }
    }
};
