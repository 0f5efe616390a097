// Layer norm along each row. It also gives each row's mean, and the reciprocal of its standard deviation.
#include "common.cuh"

enum Fault {
    none,
    centres_in_place,
    rstd_unwritten,
    mean_is_first_element,
    gain_by_row,
    no_epsilon,
    f16_rstd,
    one_mean_too_many,
};

constexpr float EPSILON = 1e-5f;

// A block for each row.
template <Fault FAULT>
__global__ void two_pass(float *x, const float *gain, const float *bias, float *y, float *means, float *rstds,
                         int rows, int cols) {
    const int row = blockIdx.x;
    x += row * cols, y += row * cols;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        sum += x[i];
    const float mean = block_reduce(sum, Add()) / cols;
    for (int i = threadIdx.x; i < cols; i += BLOCK)
        squares += (x[i] - mean) * (x[i] - mean);
    float rstd = rsqrtf(block_reduce(squares, Add()) / cols + (FAULT == no_epsilon ? 0 : EPSILON));
    if (FAULT == f16_rstd) rstd = round_to_f16(rstd);
    for (int i = threadIdx.x; i < cols; i += BLOCK) {
        y[i] = (x[i] - mean) * rstd * gain[FAULT == gain_by_row ? row % cols : i] + bias[i];
        if (FAULT == centres_in_place) x[i] -= mean;
    }
    if (threadIdx.x != 0) return;
    means[row] = FAULT == mean_is_first_element ? x[0] : mean;
    if (FAULT == one_mean_too_many && row == rows - 1) means[rows] = mean;
    if (FAULT != rstd_unwritten) rstds[row] = rstd;
}

struct Moments {
    float count, mean, squares;

    __device__ void merge(Moments other) {
        if (other.count == 0) return;
        const float step = other.mean - mean, share = other.count / (count + other.count);
        squares += other.squares + step * step * count * share;
        mean += step * share;
        count += other.count;
    }

    __device__ Moments of_lane(int lane) const {
        return {__shfl_sync(ALL_LANES, count, lane), __shfl_sync(ALL_LANES, mean, lane),
                __shfl_sync(ALL_LANES, squares, lane)};
    }
};

// A warp for each row, in one pass.
__global__ void welford(const float *x, const float *gain, const float *bias, float *y, float *means,
                        float *rstds, int rows, int cols) {
    const int row = thread_index() / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    x += row * cols, y += row * cols;
    Moments moments = {0, 0, 0};
    for (int i = lane; i < cols; i += 32)
        moments.merge({1, x[i], 0});
    for (int distance = 16; distance > 0; distance /= 2)
        moments.merge(moments.of_lane(lane ^ distance));
    moments = moments.of_lane(0);
    const float rstd = 1 / sqrtf(moments.squares / cols + EPSILON);
    for (int i = lane; i < cols; i += 32)
        y[i] = (x[i] - moments.mean) * rstd * gain[i] + bias[i];
    if (lane == 0) means[row] = moments.mean, rstds[row] = rstd;
}
