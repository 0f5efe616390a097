// 一个完整的程序：有自己的 main、cuBLAS、常量内存，还有从未实例化的模板。
#include <cublas_v2.h>
#include <stdio.h>
#include <vector>

#define COLUMNS 64

__constant__ float d_vector[COLUMNS]; // 向量放在常量内存里

template <int UNROLL> __global__ void matvec(const float *matrix, float *result, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x; /* 每个线程算一行 */
    if (row >= rows) return;
    float sum = 0;
#pragma unroll UNROLL
    for (int i = 0; i < COLUMNS; i++)
        sum += matrix[row * COLUMNS + i] * d_vector[i];
    result[row] = sum;
}

__global__ void clear(float *result) {
    result[threadIdx.x] = 0;
}

int main() {
    std::vector<float> ones(COLUMNS, 1);
    cublasHandle_t handle;
    cublasCreate(&handle);
    cudaMemcpyToSymbol(d_vector, ones.data(), sizeof d_vector);
    clear<<<1, 1>>>(nullptr);
    printf("完成\n");
}
