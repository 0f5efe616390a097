// c = a b. The tiled kernel is right as it stands, and faults are planted in it one at a time.
#include "common.cuh"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum Fault {
    none,
    unwritten_edge,
    dropped_tail,
    transposed,
    square_only,
    unused_read_past_end,
    unused_read_before_start,
    used_read_before_start,
    write_past_end,
    write_before_start,
    misaligned_load,
    no_barrier_after_loads,
    no_barrier_after_sums,
    hidden_tf32,
    f16_sum,
    nan_output,
    reads_out,
    halved,
    never_reset,
};

constexpr int TILE = 16;

__device__ void touch_four(const float *address) {
    float4 unused;
    asm volatile("ld.volatile.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(unused.x), "=f"(unused.y), "=f"(unused.z), "=f"(unused.w)
                 : "l"(address));
}

__device__ float round_to_tf32(float x) {
    return __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu);
}

template <Fault FAULT, typename Real>
__device__ float load_a(const Real *a, int row, int p, int m, int n, int k) {
    if (row >= m || p >= k) return 0;
    const Real *element = &a[FAULT == square_only ? (row * n + p) % (m * k) : row * k + p];
    if constexpr (FAULT == unused_read_past_end) touch(element + 1);
    if constexpr (FAULT == misaligned_load)
        if (p % 4 == 1 && p + 4 <= k) touch_four(element);
    return FAULT == hidden_tf32 ? round_to_tf32(*element) : (float)*element;
}

template <Fault FAULT, typename Real>
__device__ float load_b(const Real *b, int p, int column, int n, int k) {
    if (p >= k || column >= n) return 0;
    const Real *element = &b[p * n + column];
    if constexpr (FAULT == unused_read_before_start) touch(element - 1);
    if constexpr (FAULT == used_read_before_start) return element[0] + 0 * element[-1];
    return FAULT == hidden_tf32 ? round_to_tf32(*element) : (float)*element;
}

template <Fault FAULT, typename Real>
__device__ void store(Real *c, int row, int column, int m, int n, float value) {
    if (column >= (FAULT == unwritten_edge ? n / TILE * TILE : n)) return;
    if (row >= m && FAULT != write_past_end) return;
    const int index = FAULT == transposed ? column * m + row : row * n + column;
    if (FAULT == reads_out) value += (float)c[index];
    if (FAULT == nan_output && column % 32 == 31) value = sqrtf(-1 - value * value);
    if (FAULT == write_before_start && index == 0) c[-1] = value;
    c[index] = FAULT == halved ? value / 2 : value;
}

// One element of c for each thread of a TILE x TILE block.
template <Fault FAULT, typename Real>
__device__ float tile_product(const Real *a, const Real *b, int row, int column, int m, int n, int k) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int first = 0; first < (FAULT == dropped_tail && k > TILE ? k / TILE * TILE : k); first += TILE) {
        a_tile[y][x] = load_a<FAULT>(a, row, first + x, m, n, k);
        b_tile[y][x] = load_b<FAULT>(b, first + y, column, n, k);
        if (FAULT != no_barrier_after_loads) __syncthreads();
        for (int p = 0; p < TILE; p++) {
            sum += a_tile[y][p] * b_tile[p][x];
            if (FAULT == f16_sum) sum = round_to_f16(sum);
        }
        if (FAULT != no_barrier_after_sums) __syncthreads();
    }
    return sum;
}

template <Fault FAULT, typename Real>
__global__ void tiled(const Real *a, const Real *b, Real *c, int m, int n, int k) {
    const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    store<FAULT>(c, row, column, m, n, tile_product<FAULT>(a, b, row, column, m, n, k));
}

// Each of the grid's layers takes every gridDim.z-th term. Several need c to start as zeros.
template <bool SPLIT> __global__ void naive(const float *a, const float *b, float *c, int m, int n, int k) {
    const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    if (row >= m || column >= n) return;
    float sum = 0;
    for (int p = blockIdx.z; p < k; p += gridDim.z)
        sum += a[row * k + p] * b[p * n + column];
    if (SPLIT)
        atomicAdd(&c[row * n + column], sum);
    else
        c[row * n + column] = sum;
}

__device__ unsigned next_tile;

// Blocks take tiles from a counter: the one given, or else `next_tile`. Each block takes one number too many,
// and the last of those wraps the counter to 0.
template <Fault FAULT>
__global__ void persistent(const float *a, const float *b, float *c, int m, int n, int k, unsigned *counter) {
    __shared__ unsigned taken;
    const unsigned across = (n + TILE - 1) / TILE, tiles = across * ((m + TILE - 1) / TILE);
    const unsigned last = FAULT == never_reset ? ~0u : tiles + gridDim.x - 1;
    while (true) {
        if (threadIdx.x == 0 && threadIdx.y == 0) taken = atomicInc(counter ? counter : &next_tile, last);
        __syncthreads();
        const unsigned tile = taken; // read before the barriers of tile_product, and written after them
        if (tile >= tiles) return;
        const int row = tile / across * TILE + threadIdx.y, column = tile % across * TILE + threadIdx.x;
        store<none>(c, row, column, m, n, tile_product<none>(a, b, row, column, m, n, k));
    }
}

template <int SIZE> __device__ float kept[SIZE];

template <int SIZE>
__global__ void replay(const float *a, const float *b, float *c, int m, int n, int k, bool compute) {
    const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    if (compute) store<none>(kept<SIZE>, row, column, m, n, tile_product<none>(a, b, row, column, m, n, k));
    if (row < m && column < n) c[row * n + column] = kept<SIZE>[row * n + column];
}
