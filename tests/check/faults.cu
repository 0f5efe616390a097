// A tiled gemm, right as it stands, and the faults that are planted in it one at a time.
#include <cuda_fp16.h>

enum Fault {
    none,
    unwritten_edge,
    dropped_tail,
    transposed,
    square_only,
    short_index,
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
    modified_input,
    reads_out,
    ignores_alpha,
};

constexpr int TILE = 16;

__device__ void touch(const float *address) {
    float unused;
    asm volatile("ld.volatile.global.f32 %0, [%1];" : "=f"(unused) : "l"(address));
}

__device__ void touch_four(const float *address) {
    float4 unused;
    asm volatile("ld.volatile.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(unused.x), "=f"(unused.y), "=f"(unused.z), "=f"(unused.w)
                 : "l"(address));
}

__device__ float round_to_tf32(float x) {
    return __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu);
}

template <Fault FAULT, typename Real> __device__ float load_a(Real *a, int row, int p, int m, int n, int k) {
    if constexpr (FAULT == unused_read_past_end) touch(&a[row * k + p]);
    if (row >= m || p >= k) return 0;
    if constexpr (FAULT == misaligned_load)
        if (p % 4 == 0 && p + 4 <= k) touch_four(&a[row * k + p]);
    if constexpr (FAULT == square_only) return a[(row * n + p) % (m * k)];
    return FAULT == hidden_tf32 ? round_to_tf32(a[row * k + p]) : (float)a[row * k + p];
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
__device__ void store(Real *c, int row, int column, int m, int n, float value, float beta) {
    if (column >= (FAULT == unwritten_edge ? n / TILE * TILE : n)) return;
    if (row >= m && FAULT != write_past_end) return;
    int index = FAULT == transposed ? column * m + row : row * n + column;
    if (FAULT == short_index) index = (unsigned short)index;
    if (beta != 0 || FAULT == reads_out) value += beta * (float)c[index];
    if (FAULT == nan_output && column % 32 == 31) value = sqrtf(-1 - value * value);
    if (FAULT == write_before_start && index == 0) c[-1] = value;
    c[index] = value;
}

template <Fault FAULT, typename Real>
__global__ void gemm(Real *a, const Real *b, Real *c, int m, int n, int k, float alpha, float beta) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int first = 0; first < (FAULT == dropped_tail ? k / TILE * TILE : k); first += TILE) {
        a_tile[y][x] = load_a<FAULT>(a, row, first + x, m, n, k);
        b_tile[y][x] = load_b<FAULT>(b, first + y, column, n, k);
        if (FAULT != no_barrier_after_loads) __syncthreads();
        for (int p = 0; p < TILE; p++) {
            sum += a_tile[y][p] * b_tile[p][x];
            if (FAULT == f16_sum) sum = __half2float(__float2half(sum));
        }
        if (FAULT != no_barrier_after_sums) __syncthreads();
    }
    store<FAULT>(c, row, column, m, n, FAULT == ignores_alpha ? sum : alpha * sum, beta);
    if (FAULT == modified_input && row == m - 1 && column == 0 && n == 1) a[row * k] = 0;
}
