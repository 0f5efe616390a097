// RMS norm, a block a row. The first pass adds up the squares, and the second finds the row in cache.
__global__ void rms_norm(const float *x, const float *w, float *y, int cols) {
    __shared__ float of_warp[32];
    x += (size_t)blockIdx.x * cols;
    y += (size_t)blockIdx.x * cols;

    float squares = 0;
    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        squares += x[i] * x[i];
    for (int distance = 16; distance > 0; distance /= 2)
        squares += __shfl_xor_sync(~0U, squares, distance);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = squares;
    __syncthreads();

    float total = 0;
    for (int warp = 0; warp < blockDim.x / 32; warp++)
        total += of_warp[warp];
    const float scale = rsqrtf(total / cols + 1e-5F);
    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        y[i] = x[i] * scale * w[i];
}
