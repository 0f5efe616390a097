// Clears the board, and copies a norm's w and b so that they line up with the rows' packets. The kernel that
// uses them starts at once, and waits for this one only when it needs them.
#include "kernels/ptx/cluster.cuh"
#include "kernels/rows/packets.cuh"

// Column c goes to element c - shift of each copy, whose packets run from -1 to pitch - 2.
template <class T> __device__ void line_up(const PrepareArgs &args, const PrepareVector &vector, i64 column) {
    const bool inside = column >= 0 && column < args.length;
    const T value = inside ? static_cast<const T *>(vector.from)[column * vector.stride] : 0;
    T *copy = static_cast<T *>(vector.to);
    for (int shift = 0; shift < WIDTH<T>; shift++) {
        if (!(args.shifts >> shift & 1)) continue;
        if (column - shift >= -WIDTH<T>) copy[column - shift] = value;
        copy += args.pitch * WIDTH<T>;
    }
}

template <class T> __global__ void prepare(PrepareArgs args) {
    let_next_kernel_start();
    const i64 first = i64(blockIdx.x) * blockDim.x + threadIdx.x, step = i64(gridDim.x) * blockDim.x;
    for (i64 i = first; i < args.words; i += step)
        args.board[i] = 0;
    if (args.pitch == 0) return;
    for (i64 column = first - WIDTH<T>; column < args.length + WIDTH<T>; column += step) {
        if (args.w.from) line_up<T>(args, args.w, column);
        if (args.b.from) line_up<T>(args, args.b, column);
    }
}
