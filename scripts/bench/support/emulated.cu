// The two sides of emulator.lua: the textbook's tiled sgemm, and the loop that it replaces.
__global__ void tiled(const float *a, const float *b, float *c, int m, int n, int k) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int step = 0; step < k; step += TILE) {
        a_tile[y][x] = row < m && step + x < k ? a[row * k + step + x] : 0;
        b_tile[y][x] = column < n && step + y < k ? b[(step + y) * n + column] : 0;
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += a_tile[y][i] * b_tile[i][x];
        __syncthreads();
    }
    if (row < m && column < n) c[row * n + column] = sum;
}

#ifndef __CUDACC_RTC__
void triple_loop(const float *a, const float *b, float *c, int n) {
    for (int row = 0; row < n; row++) {
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int i = 0; i < n; i++)
                sum += a[row * n + i] * b[i * n + column];
            c[row * n + column] = sum;
        }
    }
}
#endif
