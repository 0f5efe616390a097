// An inclusive prefix sum in three kernels: sum each tile, scan those totals, and scan each tile from its
// total. It reads x twice, so at best it reaches two thirds of the speed of a scan in one pass.
#ifndef ITEMS
#define ITEMS 8
#endif

constexpr int THREADS = 256, TILE = THREADS * ITEMS;

// The sum of the values of the threads before this one. `total` gets that of the whole block.
__device__ float block_prefix(float value, float &total) {
    __shared__ float of_warp[THREADS / 32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    for (int distance = 1; distance < 32; distance *= 2) {
        const float earlier = __shfl_up_sync(0xffffffff, value, distance);
        if (lane >= distance) value += earlier;
    }
    float before = __shfl_up_sync(0xffffffff, value, 1);
    if (lane == 0) before = 0;
    if (lane == 31) of_warp[warp] = value;
    __syncthreads();
    total = 0;
    for (int other = 0; other < THREADS / 32; other++) {
        if (other == warp) before += total;
        total += of_warp[other];
    }
    __syncthreads();
    return before;
}

// Scans the first TILE of `count` values, starting from `carry`, and returns the next tile's carry.
// Loads and stores are coalesced; in between, each thread owns ITEMS neighbours.
__device__ float scan_tile(const float *x, float *y, int count, float carry) {
    __shared__ float tile[THREADS][ITEMS + 1]; // padded against bank conflicts
    for (int i = threadIdx.x; i < TILE; i += THREADS)
        tile[i / ITEMS][i % ITEMS] = i < count ? x[i] : 0;
    __syncthreads();
    float *own = tile[threadIdx.x], total;
    for (int i = 1; i < ITEMS; i++)
        own[i] += own[i - 1];
    const float before = carry + block_prefix(own[ITEMS - 1], total);
    for (int i = 0; i < ITEMS; i++)
        own[i] += before;
    __syncthreads();
    for (int i = threadIdx.x; i < TILE && i < count; i += THREADS)
        y[i] = tile[i / ITEMS][i % ITEMS];
    return carry + total;
}

__global__ void sum_tiles(const float *x, float *totals, int n) {
    const int start = blockIdx.x * TILE;
    float sum = 0, total;
    for (int i = threadIdx.x; i < TILE; i += THREADS)
        sum += i < n - start ? x[start + i] : 0;
    block_prefix(sum, total);
    if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

__global__ void scan_totals(float *totals, int count) {
    float carry = 0;
    for (int start = 0; start < count; start += TILE)
        carry = scan_tile(totals + start, totals + start, count - start, carry);
}

__global__ void scan_tiles(const float *x, const float *totals, float *y, int n) {
    const int start = blockIdx.x * TILE;
    scan_tile(x + start, y + start, n - start, blockIdx.x > 0 ? totals[blockIdx.x - 1] : 0);
}

extern "C" cudaError_t solve(const float *x, float *y, int n, cudaStream_t stream) {
    const int tiles = (n - 1) / TILE + 1;
    float *totals;
    if (cudaError_t error = cudaMallocAsync(&totals, tiles * sizeof *totals, stream)) return error;
    sum_tiles<<<tiles, THREADS, 0, stream>>>(x, totals, n);
    scan_totals<<<1, THREADS, 0, stream>>>(totals, tiles);
    scan_tiles<<<tiles, THREADS, 0, stream>>>(x, totals, y, n);
    return cudaFreeAsync(totals, stream);
}
