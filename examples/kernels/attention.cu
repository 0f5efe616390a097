// Flash attention in bf16, for heads of 64 channels and lengths in multiples of 64.
//
// A warp owns 16 queries, and meets the keys 64 at a time. The scores never leave its registers: the tensor
// cores' result for q * k' has the layout that they want for the left operand of the product with v. Each
// step rescales the sums so far to the largest score so far, so no exp overflows.
#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;

constexpr int CHANNELS = 64, TILE = 64, THREADS = 128;
constexpr int PITCH = CHANNELS + 8; // so that eight rows start in eight different banks
constexpr float SCALE = 0.125f;     // 1 / sqrt(CHANNELS)

// sums (16 x 8) += a (16 x 16) * b (16 x 8). A lane has columns 2 * (lane % 4) and the next of the sums:
// first in row lane / 4, and then in the row 8 below.
__device__ void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__device__ unsigned pair_at(const bf16 *place) {
    return *(const unsigned *)place;
}

__device__ unsigned pair_of(float low, float high) {
    return __bfloat16_as_ushort(__float2bfloat16(low)) |
           (unsigned)__bfloat16_as_ushort(__float2bfloat16(high)) << 16;
}

__device__ void load_tile(bf16 (&tile)[TILE][PITCH], const bf16 *rows) {
    for (int at = 8 * threadIdx.x; at < TILE * CHANNELS; at += 8 * THREADS)
        *(uint4 *)&tile[at / CHANNELS][at % CHANNELS] = *(const uint4 *)&rows[at];
}

// Turns the scores of one of the lane's two rows into weights, and rescales what the row has summed.
__device__ void weigh(float (&scores)[TILE / 8][4], float (&out)[CHANNELS / 8][4], int half, float &top,
                      float &total) {
    float highest = top;
    for (auto &part : scores)
        highest = fmaxf(highest, fmaxf(part[2 * half], part[2 * half + 1]));
    for (int distance = 1; distance < 4; distance *= 2)
        highest = fmaxf(highest, __shfl_xor_sync(~0u, highest, distance));
    const float shrink = __expf(SCALE * (top - highest));
    top = highest;
    total *= shrink;
    for (int i = 2 * half; i < 2 * half + 2; i++) {
        for (auto &part : out)
            part[i] *= shrink;
        for (auto &part : scores)
            total += part[i] = __expf(SCALE * (part[i] - top));
    }
}

// The grid is length / 64 by heads.
__global__ void __launch_bounds__(THREADS)
    attention(const bf16 *q, const bf16 *k, const bf16 *v, bf16 *o, int length) {
    __shared__ __align__(16) bf16 keys[TILE][PITCH], values[TILE][PITCH];
    const int lane = threadIdx.x % 32, row = lane / 4, column = lane % 4 * 2;
    const size_t head = (size_t)blockIdx.y * length * CHANNELS;
    const size_t own = head + (blockIdx.x * TILE + threadIdx.x / 32 * 16 + row) * CHANNELS + column;

    unsigned queries[CHANNELS / 16][4];
    for (int c = 0; c < CHANNELS / 16; c++)
        for (int i = 0; i < 4; i++)
            queries[c][i] = pair_at(&q[own + i % 2 * 8 * CHANNELS + 16 * c + i / 2 * 8]);

    float out[CHANNELS / 8][4] = {}, top[2] = {-1e30f, -1e30f}, total[2] = {};
    for (int first = 0; first < length; first += TILE) {
        __syncthreads();
        load_tile(keys, &k[head + first * CHANNELS]);
        load_tile(values, &v[head + first * CHANNELS]);
        __syncthreads();

        float scores[TILE / 8][4] = {};
#pragma unroll
        for (int n = 0; n < TILE / 8; n++)
            for (int c = 0; c < CHANNELS / 16; c++) {
                const bf16 *key = &keys[8 * n + row][16 * c + column];
                mma(scores[n], queries[c], pair_at(key), pair_at(key + 8));
            }
        weigh(scores, out, 0, top[0], total[0]);
        weigh(scores, out, 1, top[1], total[1]);
#pragma unroll
        for (int n = 0; n < TILE / 16; n++) {
            const float *left = scores[2 * n], *right = scores[2 * n + 1];
            const unsigned weights[4] = {pair_of(left[0], left[1]), pair_of(left[2], left[3]),
                                         pair_of(right[0], right[1]), pair_of(right[2], right[3])};
#pragma unroll
            for (int c = 0; c < CHANNELS / 8; c++) {
                unsigned b0, b1, address = __cvta_generic_to_shared(&values[16 * n + lane % 16][8 * c]);
                asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                             : "=r"(b0), "=r"(b1)
                             : "r"(address)
                             : "memory");
                mma(out[c], weights, b0, b1);
            }
        }
    }

    for (int half = 0; half < 2; half++) {
        for (int distance = 1; distance < 4; distance *= 2)
            total[half] += __shfl_xor_sync(~0u, total[half], distance);
        for (int c = 0; c < CHANNELS / 8; c++)
            *(unsigned *)&o[own + half * 8 * CHANNELS + 8 * c] =
                pair_of(out[c][2 * half] / total[half], out[c][2 * half + 1] / total[half]);
    }
}
