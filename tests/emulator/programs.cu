// Right kernels that use much of CUDA. Each takes x and y, of 1024 integers unless its test says otherwise.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <mma.h>

namespace cg = cooperative_groups;
using namespace nvcuda;

#define T threadIdx.x
#define I int(blockIdx.x * blockDim.x + threadIdx.x)

struct Pair {
    int low;
    double high;
};

__device__ __noinline__ Pair fibonacci(int n) {
    if (n < 2) return {n, 0.5};
    int kept[3] = {n, n, n};
    kept[n % 3] = fibonacci(n - 1).low;
    return {kept[n % 3] + fibonacci(n - 2).low, 0.5};
}

__device__ int twice(int x) {
    return 2 * x;
}
__device__ int negated(int x) {
    return -x;
}
__device__ int (*functions[2])(int) = {twice, negated};

__global__ void calls(const int *x, int *y) {
    y[I] = functions[I % 2](fibonacci(x[I] % 11).low);
}

__global__ void grid_sync(const int *x, int *y) {
    y[I] = x[I];
    cg::this_grid().sync();
    int opposite = y[1023 - I];
    cg::this_grid().sync();
    y[I] = opposite;
}

__global__ void groups(const int *x, int *y) {
    cg::thread_block block = cg::this_thread_block();
    int sum = cg::reduce(cg::tiled_partition<64>(block), x[I], cg::plus<int>());
    int prefix = cg::inclusive_scan(cg::tiled_partition<8>(block), x[I]);
    int odd = 0;
    if (x[I] % 2) odd = cg::coalesced_threads().size() > 0;
    y[I] = sum + prefix + odd + __syncthreads_count(x[I] % 2);
}

__global__ void pipeline(const int *x, int *y) {
    __shared__ alignas(16) int tiles[2][256];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    cg::thread_block block = cg::this_thread_block();
    if (T == 0) init(&ready, 256);
    block.sync();
    cuda::memcpy_async(block, tiles[0], x + 256 * blockIdx.x, sizeof tiles[0], ready);
    ready.arrive_and_wait();
    cg::memcpy_async(block, tiles[1], x + 256 * blockIdx.x, sizeof tiles[1]);
    cg::wait(block);
    y[I] = tiles[0][255 - T] + tiles[1][T ^ 32];
}

// The first warp fills a tile, and the second empties it.
__global__ void named_barriers(const int *x, int *y) {
    __shared__ int tile[32];
    for (int start = 0; start < 1024; start += 32) {
        if (T < 32) {
            if (start > 0) asm volatile("bar.sync 2, 64;" ::: "memory");
            tile[T] = x[start + T];
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            y[start + T - 32] = tile[63 - T];
            if (start < 992) asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}

__device__ int lock, turn = 3;

// Every lane takes the lock, and the blocks go from the last to the first.
__global__ void locks(const int *x, int *y) {
    while (atomicAdd(&turn, 0) != blockIdx.x) {
    }
    while (atomicCAS(&lock, 0, 1)) {
    }
    __threadfence();
    y[0] = __ldcg(y) + x[I];
    __threadfence();
    atomicExch(&lock, 0);
    __syncthreads();
    if (T == 0) atomicExch(&turn, (blockIdx.x + 3) % 4);
}

// Habits that look like faults, and are none.
__global__ void harmless(const int *x, int *y) {
    __shared__ int same, padded[512];
    __shared__ short halves[256];
    same = 7;
    int own = same;
    padded[T] = halves[T] = x[I];
    __syncthreads();
    int maybe = *static_cast<volatile int *>(padded + T + 128);
    if (T >= 250) return;
    __syncthreads();
    int old = y[1023], assumed;
    do {
        assumed = old;
        old = atomicCAS(y + 1023, assumed, assumed + 1);
    } while (old != assumed);
    y[I] = own + (T < 128 ? maybe : 0) + halves[T ^ 1];
}

__device__ Pair padded_copies[64];

// Padding goes out with its struct, and a plain read saves an atomic.
__global__ void thrifty(const int *x, int *y) {
    __shared__ Pair pairs[256];
    pairs[T].low = x[I], pairs[T].high = 0;
    __syncthreads();
    if (blockIdx.x == 0 && T < 64) padded_copies[T] = pairs[255 - T];
    if (x[I] > y[0]) atomicMax(y, x[I]);
}

struct Fields {
    unsigned kind : 3, unused : 4, count : 6, spare : 5;
    int offset : 9;
};

// Bit-fields, and halves of a byte, whose neighbours are never written.
__global__ void bit_fields(const int *x, int *y) {
    __shared__ Fields fields[256];
    __shared__ unsigned char nibbles[256];
    fields[T].kind = x[I] % 8, fields[T].count = 1, fields[T].offset = -x[I];
    nibbles[T] = (nibbles[T] & 0xf0) | x[I] % 16;
    __syncthreads();
    fields[T ^ 1].count++;
    fields[T ^ 1].offset -= x[0];
    nibbles[T ^ 1] ^= 5;
    __syncthreads();
    const Fields &other = fields[T ^ 2];
    y[I] = (other.kind == 3 ? other.count : other.offset) + (nibbles[T] & 15);
}

__global__ void wide_division(const int *x, int *y) {
    unsigned __int128 divisor = 1000003 + x[I], dividend = divisor << (60 + x[0]) | x[I];
    y[I] = int(dividend / divisor >> 70) + int(dividend % divisor);
}

// c = a b + c, for one tile, with b stored by columns and c going through shared memory.
template <class In, class Stored, class Sum, int M, int N, int K, class Layout>
__global__ void tile_product(const Stored *a, const Stored *b, Sum *c) {
    __shared__ alignas(32) Sum staged[M * N];
    wmma::fragment<wmma::matrix_a, M, N, K, In, Layout> left;
    wmma::fragment<wmma::matrix_b, M, N, K, In, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, M, N, K, Sum> sums;
    wmma::load_matrix_sync(left, a, cuda::std::is_same<Layout, wmma::row_major>::value ? K : M);
    wmma::load_matrix_sync(right, b, K);
    wmma::load_matrix_sync(sums, c, N, wmma::mem_row_major);
    wmma::mma_sync(sums, left, right, sums);
    wmma::store_matrix_sync(staged, sums, M, wmma::mem_col_major);
    __syncwarp();
    for (int i = T; i < M * N; i += 32)
        c[i] = staged[i % N * M + i / N];
}

#define PRODUCT(In, Stored, Sum, ...)                                                                   \
    template __global__ void tile_product<In, Stored, Sum, __VA_ARGS__>(const Stored *, const Stored *, \
                                                                        Sum *);
PRODUCT(half, half, float, 16, 16, 16, wmma::row_major)
PRODUCT(half, half, half, 32, 8, 16, wmma::col_major)
PRODUCT(nv_bfloat16, nv_bfloat16, float, 8, 32, 16, wmma::col_major)
PRODUCT(wmma::precision::tf32, float, float, 16, 16, 8, wmma::row_major)
PRODUCT(signed char, signed char, int, 16, 16, 16, wmma::col_major)
PRODUCT(double, double, double, 8, 8, 4, wmma::row_major)
