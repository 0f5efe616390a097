// Clears the board. The kernel that uses it starts at once, and waits for this one before its first note.
#include "kernels/ptx/cluster.cuh"
#include "kernels/rows/args.h"

__global__ void clear_board(ClearArgs args) {
    let_next_kernel_start();
    for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < args.words; i += i64(gridDim.x) * blockDim.x)
        args.board[i] = 0;
}
