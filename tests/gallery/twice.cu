// y = 2 x, in blocks of any size.
#include "common.cuh"

template <bool TESTS_BOUNDS> __global__ void twice(const float *x, float *y, int n) {
    const int i = thread_index();
    if (!TESTS_BOUNDS || i < n) y[i] = 2 * x[i];
}
