// C = A B for square matrices whose size is a multiple of every tile. A block of BX x BY threads takes BK
// steps of K at a time through shared memory, and each thread keeps TY x TX sums, a block's side apart.
constexpr int ROWS = BY * TY, COLUMNS = BX * TX;

__global__ void tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float a_tile[ROWS][BK], b_tile[BK][COLUMNS];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * ROWS, column = blockIdx.x * COLUMNS;
    float sums[TY][TX] = {};
    for (int step = 0; step < n; step += BK) {
        for (int i = y * BX + x; i < ROWS * BK; i += BX * BY)
            a_tile[i / BK][i % BK] = a[(row + i / BK) * n + step + i % BK];
        for (int i = y * BX + x; i < BK * COLUMNS; i += BX * BY)
            b_tile[i / COLUMNS][i % COLUMNS] = b[(step + i / COLUMNS) * n + column + i % COLUMNS];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k++)
            for (int i = 0; i < TY; i++)
                for (int j = 0; j < TX; j++)
                    sums[i][j] += a_tile[y + i * BY][k] * b_tile[k][x + j * BX];
        __syncthreads();
    }
    for (int i = 0; i < TY; i++)
        for (int j = 0; j < TX; j++)
            c[(row + y + i * BY) * n + column + x + j * BX] = sums[i][j];
}
