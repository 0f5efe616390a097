// y = max(x, 0).
#include "common.cuh"

enum Variant {
    plain,
    sign_mask,
    positives_only, // right only if y starts as zeros
    // Faults:
    copies,
    prefetches_next,
};

template <Variant VARIANT> __global__ void relu(const float *x, float *y, int n) {
    const int i = thread_index();
    if (i >= n || (VARIANT == positives_only && x[i] <= 0)) return;
    if (VARIANT == prefetches_next) touch(&x[i + 1]);
    const int bits = __float_as_int(x[i]);
    if (VARIANT == sign_mask)
        y[i] = __int_as_float(bits & ~(bits >> 31));
    else
        y[i] = VARIANT == copies ? x[i] : fmaxf(x[i], 0);
}
