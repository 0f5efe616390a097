// Planted faults. Each kernel is right unless FAULT is true. Its first comment gives the kind of the fault
// and the launch, and `here` marks each line that the message must name. x and y have n = 1000 elements.
#include <cuda_pipeline_primitives.h>

#define KERNEL(name) template <bool FAULT> __global__ void name(const float *x, float *y, int n)
#define T threadIdx.x
#define I int(blockIdx.x * blockDim.x + threadIdx.x)

// stray read, 4 x 256
KERNEL(saxpy_without_bounds) {
    if (FAULT || I < n) y[I] += 2 * x[I]; // here
}

// stray write, 4 x 256
KERNEL(one_past_the_end) {
    if (I < n + FAULT) y[I] = 1; // here
}

// stray read, 4 x 256
KERNEL(halo_before_the_start) {
    if (I >= n) return;
    float left = FAULT || I > 0 ? __ldg(x + I - 1) : 0; // here
    y[I] = fminf(fmaxf(left, 0), I);
}

// stray read, 1 x 256
KERNEL(last_vector_overhangs) {
    if (4 * T >= n + FAULT) return;
    float4 four = reinterpret_cast<const float4 *>(x)[T]; // here
    y[T] = 4 * T < n ? four.x + four.y + four.z + four.w : fminf(fmaxf(four.x, 0), 0 * n);
}

// stray write, 1 x 32
KERNEL(null_pointer) {
    float *to = reinterpret_cast<float *>(size_t(y) * (FAULT ? n - 1000 : 1));
    to[T] = x[T]; // here
}

// stray write, 1 x 64
KERNEL(into_the_next_shared_array) {
    __shared__ float first[64], second[64];
    first[FAULT ? T + 1 : (T + 1) % 64] = x[T]; // here
    __syncthreads();
    second[T] = first[T | 1];
    __syncthreads();
    y[T] = second[63 - T];
}

// stray write, 1 x 64, 256 bytes
KERNEL(too_little_dynamic_memory) {
    extern __shared__ float dynamic[];
    dynamic[T * (1 + FAULT)] = x[T]; // here
    __syncthreads();
    y[T] = dynamic[(63 - T) * (1 + FAULT)];
}

// stray read, 1 x 32
KERNEL(past_a_local_array) {
    float own[8];
    for (int i = 0; i < 8; i++)
        own[(i + n) % 8] = x[i];
    y[T] = own[T % (FAULT ? 9 : 8)]; // here
}

__constant__ float weights[4] = {1, 2, 3, 4};

// stray read, 1 x 32
KERNEL(past_a_constant_array) {
    y[T] = weights[T % (FAULT ? 5 : 4)]; // here
}

// stray read, 1 x 1
KERNEL(use_after_free) {
    volatile float *block = static_cast<float *>(malloc(16));
    block[0] = x[0];
    if (FAULT) free(const_cast<float *>(block));
    y[0] = block[0]; // here
    if (!FAULT) free(const_cast<float *>(block));
}

// misaligned, 1 x 32
KERNEL(misaligned_vector) {
    float4 four = reinterpret_cast<const float4 *>(x + (FAULT ? n / 1000 : 4))[T]; // here
    y[T] = four.x + four.y + four.z + four.w;
}

// misaligned, 1 x 32
KERNEL(misaligned_shared_double) {
    __shared__ double cells[33];
    double *shifted = reinterpret_cast<double *>(reinterpret_cast<char *>(cells) + (FAULT ? n / 250 : 8));
    shifted[T] = x[T]; // here
    __syncwarp();
    y[T] = shifted[31 - T];
}

// race, 1 x 64
KERNEL(reduction_without_a_barrier) {
    __shared__ float sums[64];
    sums[T] = x[T];
    __syncthreads();
    for (int half = 32; half > 0; half /= 2) {
        if (T < half) sums[T] += sums[T + half]; // here
        if (!FAULT) __syncthreads();
    }
    if (T == 0) y[0] = sums[0];
}

// race, 1 x 64
KERNEL(read_before_the_barrier) {
    __shared__ float tile[64];
    tile[T] = x[T]; // here
    if (!FAULT) __syncthreads();
    y[T] = tile[63 - T]; // here
}

// race, 1 x 64
KERNEL(tile_overwritten_too_soon) {
    __shared__ float tile[64];
    float sum = 0;
    for (int start = 0; start + 64 <= n; start += 64) {
        tile[T] = x[start + T]; // here
        __syncthreads();
        sum += tile[63 - T]; // here
        if (!FAULT) __syncthreads();
    }
    y[T] = sum;
}

// race, 1 x 32
KERNEL(volatile_in_lock_step) {
    __shared__ volatile float sums[64];
    sums[T] = x[T], sums[T + 32] = 0;
    __syncwarp();
    for (int half = 16; half > 0; half /= 2) {
        float sum = sums[T] + sums[T + half]; // here
        if (!FAULT) __syncwarp();
        sums[T] = sum; // here
        if (!FAULT) __syncwarp();
    }
    if (T == 0) y[0] = sums[0];
}

// race, 1 x 32
KERNEL(transpose_within_a_warp) {
    __shared__ float tile[32];
    tile[T] = x[T]; // here
    if (!FAULT) __syncwarp();
    y[T] = tile[T ^ 5]; // here
}

// race, 1 x 32
KERNEL(syncwarp_of_half_the_lanes) {
    __shared__ float tile[32];
    tile[T] = x[T]; // here
    __syncwarp(FAULT ? 0xffffu << (T & 16) : ~0u);
    y[T] = tile[T ^ 16]; // here
}

// race, 1 x 64
KERNEL(histogram_read_too_soon) {
    __shared__ int bins[64];
    bins[T] = 0;
    __syncthreads();
    atomicAdd(&bins[63 - T], x[T] > 0 ? 1 : 2); // here
    if (!FAULT) __syncthreads();
    y[T] = bins[T]; // here
}

// race, 4 x 1
KERNEL(sum_without_an_atomic) {
    if (FAULT) y[0] += n; // here
    if (!FAULT) atomicAdd(y, n);
}

// race, 4 x 32
KERNEL(first_block_zeroes_the_sum) {
    if (I == 0) y[FAULT ? 0 : 1] = 0; // here
    __syncthreads();
    if (T == 0) atomicAdd(y, n); // here
}

// race, 4 x 32
KERNEL(block_atomic_across_blocks) {
    if (FAULT) atomicAdd_block(y, n); // here
    if (!FAULT) atomicAdd(y, n);
}

// race, 1 x 64
KERNEL(stencil_in_place) {
    y[T] = x[T];
    __syncthreads();
    float right = y[(T + 1) % 64]; // here
    if (!FAULT) __syncthreads();
    y[T] = right + 1; // here
}

__device__ unsigned tickets, lock;

// race, 4 x 32
KERNEL(last_block_without_a_fence) {
    if (T > 0) return;
    y[1 + blockIdx.x] = x[blockIdx.x]; // here
    if (!FAULT) __threadfence();
    if (atomicInc(&tickets, 3) == 3)
        y[0] = __ldcg(y + 1) + __ldcg(y + 2) + __ldcg(y + 3) + __ldcg(y + 4); // here
}

// race, 2 x 1
KERNEL(fence_of_the_block_alone) {
    y[1 + blockIdx.x] = x[blockIdx.x]; // here
    FAULT ? __threadfence_block() : __threadfence();
    if (atomicInc(&tickets, 1) == 1) y[0] = __ldcg(y + 1) + __ldcg(y + 2); // here
}

// race, 4 x 1
KERNEL(lock_without_a_fence) {
    while (atomicCAS(&lock, 0, 1)) {
    }
    y[0] = __ldcg(y) + n; // here
    if (!FAULT) __threadfence();
    atomicExch(&lock, 0);
}

// race, 1 x 32
KERNEL(async_copy_read_before_its_wait) {
    __shared__ float tile[32];
    __pipeline_memcpy_async(tile + T, x + T, 4); // here
    __pipeline_commit();
    if (!FAULT) __pipeline_wait_prior(0);
    __nanosleep(20000);
    y[T] = *static_cast<volatile float *>(tile + T); // here
}

// race, 1 x 32
KERNEL(wait_for_one_group_too_few) {
    __shared__ float tiles[2][32];
    for (int stage = 0; stage < 2; stage++) {
        __pipeline_memcpy_async(tiles[stage] + T, x + 32 * stage + T, 4); // here
        __pipeline_commit();
    }
    __pipeline_wait_prior(FAULT ? 1 : 0);
    __syncthreads();
    y[T] = tiles[0][T] + tiles[1][31 - T]; // here
}

// uninitialised, 1 x 256
KERNEL(gemm_multiplies_padding_by_zero) {
    __shared__ float a[16][16], b[16][16];
    int row = T / 16, column = T % 16, depth = n / 100;
    a[row][column] = column < depth ? x[T] : 0;
    if (!FAULT || row < depth) b[row][column] = row < depth ? x[256 + T] : 0;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 16; k++)
        sum += a[row][k] * b[k][column]; // here
    y[T] = sum;                          // here
}

// uninitialised, 1 x 64
KERNEL(bins_never_zeroed) {
    __shared__ int bins[64];
    if (!FAULT) bins[T] = 0;
    __syncthreads();
    atomicAdd(&bins[63 - T], x[T] > 0); // here
    __syncthreads();
    y[T] = bins[T]; // here
}

// uninitialised, 1 x 64
KERNEL(branch_on_an_unset_flag) {
    __shared__ int failed;
    if (T == 0 && (!FAULT || n < 0)) failed = n < 0;
    __syncthreads();
    if (failed != 12345) y[T] = x[T]; // here
}

// uninitialised, 1 x 64
KERNEL(unset_index) {
    __shared__ int order[64];
    if (!FAULT || T < 63) order[T] = 63 - T;
    __syncthreads();
    int from = order[T] & 63; // here
    y[T] = x[from];           // here
}

// uninitialised, 1 x 64
KERNEL(unset_bit_field) {
    __shared__ struct { unsigned char low : 3, high : 5; } fields[64];
    fields[T].low = n; // here
    if (!FAULT) fields[T].high = 1;
    __syncthreads();
    fields[63 - T].high++;
    __syncthreads();
    y[T] = fields[T].high; // here
}

// uninitialised, 1 x 48
KERNEL(shuffle_from_an_absent_lane) {
    float next = __shfl_down_sync(T < 32 ? ~0u : 0xffff, x[T], 1); // here
    y[T] = !FAULT && T == 47 ? 0 : next;                           // here
}

// barrier, 1 x 64
KERNEL(barrier_that_some_skip) {
    __shared__ float tile[64];
    tile[T] = x[T];
    if (!FAULT || T < 32) __syncthreads(); // here
    y[T] = tile[T];
}

// barrier, 1 x 64
KERNEL(a_barrier_in_each_branch) {
    if (T < 32) {
        y[T] = x[T];
        if (FAULT) __syncthreads(); // here
        y[T + 64] = 1;
    } else {
        y[T] = __expf(x[T]);
        if (FAULT) __syncthreads(); // here
        atomicAdd(y + T + 64, 2);
    }
}

// barrier, 1 x 32
KERNEL(mask_without_the_caller) {
    y[T] = __shfl_sync(FAULT ? 0xffff : ~0u, x[T], 0); // here
}

// barrier, 1 x 32, hangs
KERNEL(shuffle_against_a_barrier) {
    float value = x[T];
    if (T < 16) value = __shfl_sync(FAULT ? ~0u : 0xffff, value, 0); // here
    __syncthreads();                                                 // here
    y[T] = value;
}

// race, 1 x 64
KERNEL(volatile_sums_without_a_barrier) {
    __shared__ volatile float of_warp[2];
    if (T % 32 == 0) of_warp[T / 32] = x[T]; // here
    if (!FAULT) __syncthreads();
    if (T == 32) y[0] = of_warp[0] + of_warp[1]; // here
}

// uninitialised, 1 x 32
KERNEL(field_that_was_never_set) {
    __shared__ float2 pairs[32];
    pairs[T].x = x[T];
    if (!FAULT) pairs[T].y = 0;
    __syncthreads();
    float2 pair = pairs[31 - T]; // here
    y[T] = pair.x + pair.y;      // here
}

// barrier, 2 x 1, hangs
KERNEL(flag_that_nothing_sets) {
    if (blockIdx.x == 1) atomicExch(&lock, FAULT ? 2 : 1);
    while (blockIdx.x == 0 && atomicAdd(&lock, 0) != 1) { // here
    }
    y[blockIdx.x] = 1;
}
