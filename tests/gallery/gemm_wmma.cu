// c = a b on tensor cores, a warp for each tile. Tiles pass through shared memory, which pads the edges.
#include <mma.h>

using namespace nvcuda;

constexpr int TILE = 16;

__device__ void stage(__half *tile, const __half *matrix, int top, int left, int rows, int columns) {
    for (int i = threadIdx.x; i < TILE * TILE; i += 32) {
        const int row = top + i / TILE, column = left + i % TILE;
        tile[i] = row < rows && column < columns ? matrix[row * columns + column] : __float2half(0);
    }
}

__global__ void tensor_cores(const __half *a, const __half *b, __half *c, int m, int n, int k) {
    __shared__ __align__(32) __half a_tile[TILE * TILE];
    __shared__ __align__(32) __half b_tile[TILE * TILE];
    __shared__ __align__(32) float c_tile[TILE * TILE];
    wmma::fragment<wmma::matrix_a, TILE, TILE, TILE, __half, wmma::row_major> a_part;
    wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, __half, wmma::row_major> b_part;
    wmma::fragment<wmma::accumulator, TILE, TILE, TILE, float> sums;
    const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    wmma::fill_fragment(sums, 0);
    for (int first = 0; first < k; first += TILE) {
        stage(a_tile, a, top, first, m, k);
        stage(b_tile, b, first, left, k, n);
        __syncwarp();
        wmma::load_matrix_sync(a_part, a_tile, TILE);
        wmma::load_matrix_sync(b_part, b_tile, TILE);
        wmma::mma_sync(sums, a_part, b_part, sums);
        __syncwarp();
    }
    wmma::store_matrix_sync(c_tile, sums, TILE, wmma::mem_row_major);
    __syncwarp();
    for (int i = threadIdx.x; i < TILE * TILE; i += 32) {
        const int row = top + i / TILE, column = left + i % TILE;
        if (row < m && column < n) c[row * n + column] = __float2half(c_tile[i]);
    }
}
