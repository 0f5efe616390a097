// GELU, in its form with tanh.
#include "common.cuh"

enum Variant {
    with_tanh,
    with_sigmoid,
    // Faults:
    tanh_overflows,
    f16_result,
    skips_if_filled,
    whole_blocks_only,
};

template <Variant VARIANT> __device__ float activate(float x) {
    const float inner = 0.7978845608028654f * (x + 0.044715f * x * x * x);
    if (VARIANT == with_sigmoid) return x / (1 + __expf(-2 * inner));
    if (VARIANT == tanh_overflows) return x * expf(2 * inner) / (expf(2 * inner) + 1);
    const float y = 0.5f * x * (1 + tanhf(inner));
    return VARIANT == f16_result ? round_to_f16(y) : y;
}

template <Variant VARIANT> __global__ void gelu(const float *x, float *y, int n) {
    const int i = thread_index();
    if (i >= (VARIANT == whole_blocks_only && n > BLOCK ? n / BLOCK * BLOCK : n)) return;
    if (VARIANT == skips_if_filled && isfinite(y[i]) && y[i] != 0) return;
    y[i] = activate<VARIANT>(x[i]);
}
