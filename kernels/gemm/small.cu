// The tuned gemm for products that take only a few microseconds. Those are spent waiting for memory, so this
// kernel asks for everything at once. It has no ring of stages, and needs no packed copy of any operand.
//
// A block sums 32 x 32 outputs, and its warps divide k between them. Each lane loads its own words of
// mma.sync's operands straight from global memory. That is cheap because neither the order of k nor the order
// of the rows matters to a product, as long as both operands agree and the store undoes it. So a lane takes
// neighbours in both directions: a chunk of k from each of four rows.
#include "kernels/gemm/small.h"
#include "kernels/ptx/mma.cuh"
#include "kernels/tile/aimed.cuh"
#include "kernels/tile/strip.cuh"

constexpr int ROWS = SMALL_LANE_ROWS;

// An operand's contiguous side, and how many elements one load takes along it.
template <Major MAJOR, int PIECE> struct Reading;

// What a lane has of a, or of the transpose of b, in one step.
template <typename In, typename Reading> struct Patch;
template <typename In, Major MAJOR, int PIECE> struct Patch<In, Reading<MAJOR, PIECE>> {
    static constexpr int DEPTH = CHUNK_BYTES / sizeof(In), IN_A_WORD = DEPTH / 4;
    static constexpr int RUNS = MAJOR == MAJOR_K ? ROWS : DEPTH, LENGTH = ROWS * DEPTH / RUNS;
    using Piece = Packet<In, PIECE>;

    Piece pieces[RUNS][LENGTH / PIECE];

    // Beyond k there are zeros. A row beyond the operand repeats one within it, and its sums are dropped.
    __device__ void load(const SmallOperand &operand, int first_row, int first_k, int depth) {
        const In *const data = static_cast<const In *>(operand.data) + blockIdx.z * operand.batch_stride;
        const int row = first_row + lane_index() / 4 * ROWS, k = first_k + lane_index() % 4 * DEPTH;
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
#pragma unroll
            for (int i = 0; i < LENGTH; i += PIECE) {
                const In *const from =
                    MAJOR == MAJOR_K ? data + min(row + run, operand.rows - 1) * operand.pitch + k + i
                                     : data + min(row + i, operand.rows - PIECE) + (k + run) * operand.pitch;
                pieces[run][i / PIECE] = load_or_zero((MAJOR == MAJOR_K ? i : run) < depth - k,
                                                      reinterpret_cast<const Piece *>(from));
            }
        }
    }

    // Word number `index` of a row's chunk.
    __device__ u32 word(int row, int index) const {
        Packet<In, IN_A_WORD> elements;
#pragma unroll
        for (int i = 0; i < IN_A_WORD; i++) {
            const int k = index * IN_A_WORD + i;
            elements[i] =
                MAJOR == MAJOR_K ? pieces[row][k / PIECE][k % PIECE] : pieces[k][row / PIECE][row % PIECE];
        }
        u32 bits;
        memcpy(&bits, &elements, sizeof bits);
        return is_same<In, f32> ? round_to_tf32(bits) : bits;
    }
};

// A warp's sums. With g = lane / 4 and t = lane % 4, a lane has rows 4g to 4g + 3 and columns 8t to 8t + 7.
template <typename In> struct SmallSums {
    using Four = Packet<SumOf<In>, 4>;

    SumOf<In> values[ROWS / 2][ROWS][4] = {};

    template <typename PatchA, typename PatchB> __device__ void add(const PatchA &a, const PatchB &b) {
#pragma unroll
        for (int k = 0; k < 4; k += 2) {
#pragma unroll
            for (int i = 0; i < ROWS; i += 2) {
                const u32 rows[] = {a.word(i, k), a.word(i + 1, k), a.word(i, k + 1), a.word(i + 1, k + 1)};
#pragma unroll
                for (int j = 0; j < ROWS; j++) {
                    const u32 column[] = {b.word(j, k), b.word(j, k + 1)};
                    mma<In>(values[i / 2][j], rows, column);
                }
            }
        }
    }

    // Where four neighbours in a row lie in shared memory. The XOR gives eight lanes different banks.
    static __device__ int place(int row, int column) {
        return (row * SMALL_SIDE + column) / 4 ^ row / ROWS % 2;
    }

    __device__ void store(Four *tile) const {
#pragma unroll
        for (int i = 0; i < 2 * ROWS; i++) {
            const auto &sums = values[i / 4];
            tile[place(lane_index() / 4 * ROWS + i / 2, lane_index() % 4 * 8 + i % 2 * 4)] = {
                sums[0][i % 4], sums[1][i % 4], sums[2][i % 4], sums[3][i % 4]};
        }
    }
};

// In is f16, bf16, i8, or f32 for TF32. Each of the WARPS warps takes STEPS of k, of 64 bytes each.
template <typename In, typename Out, typename A, typename B, int WARPS, int STEPS>
__global__ void __launch_bounds__(WARPS *WARP_SIZE) small_gemm(const __grid_constant__ SmallArgs args) {
    using Sums = SmallSums<In>;
    using Four = typename Sums::Four;
    constexpr int STEP = SMALL_STEP_BYTES / sizeof(In), FOURS = SMALL_SIDE * SMALL_SIDE / 4;
    static_assert(WARPS == 4 || WARPS == 8);
    __shared__ Four tiles[WARPS][FOURS];
    const int row = blockIdx.y * SMALL_SIDE, column = blockIdx.x * SMALL_SIDE, warp = threadIdx.x / WARP_SIZE;

    Patch<In, A> a[STEPS];
    Patch<In, B> b[STEPS];
#pragma unroll
    for (int i = 0; i < STEPS; i++) {
        a[i].load(args.a, row, (warp * STEPS + i) * STEP, args.k);
        b[i].load(args.b, column, (warp * STEPS + i) * STEP, args.k);
    }

    // A thread finishes four outputs, and with four warps four more in the tile's lower half.
    const int y = threadIdx.x * 4 / SMALL_SIDE, x = threadIdx.x * 4 % SMALL_SIDE, lower = SMALL_SIDE / 2;
    const AimedPacket<Out, SumOf<In>> packets[] = {{args.gemm, blockIdx.z, row + y, column + x},
                                                   {args.gemm, blockIdx.z, row + y + lower, column + x}};

    Sums sums;
#pragma unroll
    for (int i = 0; i < STEPS; i++)
        sums.add(a[i], b[i]);
    sums.store(tiles[warp]);
    __syncthreads();

#pragma unroll
    for (int i = 0; i < FOURS / (WARPS * WARP_SIZE); i++) {
        Four total = {};
#pragma unroll
        for (const auto &tile : tiles) {
            const Four part = tile[Sums::place(y + i * lower, x)];
            total = {total[0] + part[0], total[1] + part[1], total[2] + part[2], total[3] + part[3]};
        }
        packets[i].store(total);
    }
}
