// A copy whose output runs along dimension 0 while its input runs along dimension 1.
// Element by element, one side would use 4 bytes of every 32 that it moves. A tile in shared memory lets a
// block read along the input's rows and write along the output's. Further dimensions are a batch.
#include "kernels/map/args.h"
#include "kernels/prelude.cuh"

template <class Out, class In, int RANK, int WIDTH>
__global__ void __launch_bounds__(MAP_THREADS) transpose(MapArgs<RANK> args) {
    constexpr int TILE = TRANSPOSE_TILE, LANES = TILE / WIDTH, ROWS_AT_ONCE = MAP_THREADS / LANES;
    __shared__ Out
        tile[TILE][TILE + (sizeof(Out) < 4 ? 4 / sizeof(Out) : 1)]; // padded, so a column spans the banks

    Out *out = static_cast<Out *>(args.operands.data[0]);
    const In *in = static_cast<const In *>(args.operands.data[1]);
    int extent[2]; // of this tile
    u32 index = blockIdx.x;
#pragma unroll
    for (int d = 0; d < RANK; d++) {
        const MapDim &dim = args.dims[d];
        u32 count = d < 2 ? ceil_div(dim.size, TILE) : dim.size;
        i64 start = i64(index % count) * (d < 2 ? TILE : 1);
        index /= count;
        out += start * dim.strides[0];
        in += start * dim.strides[1];
        if (d < 2) extent[d] = min(dim.size - start, i64(TILE));
    }

    int first_row = threadIdx.x / LANES, lane = threadIdx.x % LANES, column = lane * WIDTH;
    Packet<In, WIDTH> loaded[TILE / ROWS_AT_ONCE] = {};
#pragma unroll
    for (int r = 0, row = first_row; r < TILE / ROWS_AT_ONCE; r++, row += ROWS_AT_ONCE)
        if (row < extent[0] && column < extent[1])
            loaded[r] =
                *reinterpret_cast<const Packet<In, WIDTH> *>(in + row * args.dims[0].strides[1] + column);
#pragma unroll
    for (int r = 0, row = first_row; r < TILE / ROWS_AT_ONCE; r++, row += ROWS_AT_ONCE)
        for (int i = 0; i < WIDTH; i++)
            tile[row][column + i] = convert<Out>(loaded[r][i]);
    __syncthreads();
#pragma unroll
    for (int r = 0, row = first_row; r < TILE / ROWS_AT_ONCE; r++, row += ROWS_AT_ONCE) {
        Packet<Out, WIDTH> packet;
        for (int i = 0; i < WIDTH; i++)
            packet[i] = tile[column + i][row];
        // Indexed by packets: given an element's address, the compiler forgets its alignment and stores
        // singly.
        auto *packets = reinterpret_cast<Packet<Out, WIDTH> *>(out + row * args.dims[1].strides[0]);
        if (row < extent[1] && column < extent[0]) packets[lane] = packet;
    }
}
