// The same prefix sum by CUB, which takes one pass.
#include <cub/device/device_scan.cuh>

extern "C" cudaError_t solve(const float *x, float *y, int n, cudaStream_t stream) {
    void *workspace = nullptr;
    size_t bytes = 0;
    cub::DeviceScan::InclusiveSum(workspace, bytes, x, y, n,
                                  stream); // with no workspace, it only sets `bytes`
    if (cudaError_t error = cudaMallocAsync(&workspace, bytes, stream)) return error;
    const cudaError_t error = cub::DeviceScan::InclusiveSum(workspace, bytes, x, y, n, stream);
    cudaFreeAsync(workspace, stream);
    return error;
}
