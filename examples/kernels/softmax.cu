// Softmax along rows, a warp a row. One pass finds the maximum and the sum together, by rescaling the sum
// whenever the maximum grows; a second writes the result. That is two reads (one from cache) and a write.
#include <float.h>

__global__ void softmax(const float *x, float *y, int rows, int columns) {
    size_t row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    x += row * columns;
    y += row * columns;

    float top = -FLT_MAX, sum = 0;
    auto absorb = [&](float other_top, float other_sum) {
        float new_top = fmaxf(top, other_top);
        sum = sum * expf(top - new_top) + other_sum * expf(other_top - new_top);
        top = new_top;
    };
    for (int i = threadIdx.x; i < columns; i += 32)
        absorb(x[i], 1);
    for (int distance = 16; distance > 0; distance /= 2)
        absorb(__shfl_xor_sync(~0U, top, distance), __shfl_xor_sync(~0U, sum, distance));

    for (int i = threadIdx.x; i < columns; i += 32)
        y[i] = expf(x[i] - top) / sum;
}
