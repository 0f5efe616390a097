// A gemm kernel in the harness that people usually write round one. examples/own_gemm.lua takes the kernel
// from this file as it is, and docs/from-a-harness.md goes through what is wrong with `main`.
//
//   nvcc -arch=native sgemm.cu -lcublas && ./a.out
#include <cublas_v2.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// A block computes a TILE x TILE square of C = A B, and each of its threads a PATCH x PATCH part of that.
template <int TILE, int PATCH>
__global__ void sgemm(const float *a, const float *b, float *c, int m, int n, int k) {
    constexpr int SIDE = TILE / PATCH, DEPTH = 16;
    __shared__ float a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE];
    size_t top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    float sums[PATCH][PATCH] = {};

    for (size_t start = 0; start < k; start += DEPTH) {
        for (int i = threadIdx.y * SIDE + threadIdx.x; i < TILE * DEPTH; i += SIDE * SIDE) {
            size_t row = top + i / DEPTH, column = start + i % DEPTH;
            a_tile[i % DEPTH][i / DEPTH] = row < m && column < k ? a[row * k + column] : 0;
            row = start + i / TILE, column = left + i % TILE;
            b_tile[i / TILE][i % TILE] = row < k && column < n ? b[row * n + column] : 0;
        }
        __syncthreads();
        for (int d = 0; d < DEPTH; d++)
            for (int i = 0; i < PATCH; i++)
                for (int j = 0; j < PATCH; j++)
                    sums[i][j] += a_tile[d][i * SIDE + threadIdx.y] * b_tile[d][j * SIDE + threadIdx.x];
        __syncthreads();
    }

    for (int i = 0; i < PATCH; i++) {
        for (int j = 0; j < PATCH; j++) {
            size_t row = top + i * SIDE + threadIdx.y, column = left + j * SIDE + threadIdx.x;
            if (row < m && column < n) c[row * n + column] = sums[i][j];
        }
    }
}

int main() {
    const int n = 2048;
    const size_t count = (size_t)n * n, bytes = count * sizeof(float);
    float *host = (float *)malloc(bytes), *theirs = (float *)malloc(bytes), *a, *b, *c;
    cudaMalloc(&a, bytes);
    cudaMalloc(&b, bytes);
    cudaMalloc(&c, bytes);
    for (float *matrix : {a, b}) {
        for (size_t i = 0; i < count; i++)
            host[i] = (float)rand() / RAND_MAX;
        cudaMemcpy(matrix, host, bytes, cudaMemcpyHostToDevice);
    }

    cublasHandle_t handle;
    cublasCreate(&handle);
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    float one = 1, zero = 0, their_time, my_time;

    cudaEventRecord(start);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n);
    cudaEventRecord(stop);
    cudaMemcpy(theirs, c, bytes, cudaMemcpyDeviceToHost);
    cudaEventElapsedTime(&their_time, start, stop);

    cudaEventRecord(start);
    sgemm<128, 8><<<dim3(n / 128, n / 128), dim3(16, 16)>>>(a, b, c, n, n, n);
    cudaEventRecord(stop);
    cudaMemcpy(host, c, bytes, cudaMemcpyDeviceToHost);
    cudaEventElapsedTime(&my_time, start, stop);

    for (size_t i = 0; i < count; i++)
        if (fabs(host[i] - theirs[i]) > 1e-2) return printf("wrong at %zu\n", i), 1;
    printf("correct, and %.0f%% of cuBLAS\n", 100 * their_time / my_time);
}
