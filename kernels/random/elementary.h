/* The logarithm, square root, sine and cosine that draws need, each on the one range where it is used.
 *
 * A known range makes them short and free of branches, so a normal draw keeps up with the memory. All but the
 * root use only operations that IEEE 754 rounds exactly, with every fused multiply-add written out, so the
 * CPU and any GPU get the same bits. (The GPU's own logarithm has no correct digit left near 1.) */
#pragma once

#include "kernels/portable.h"

typedef union {
    float value;
    int32_t bits;
} BitsF32;

typedef union {
    double value;
    int64_t bits;
} BitsF64;

/* The n of 2^n. For these the GPU's own logarithm is exact, and is one instruction. */
PORTABLE float exponent_of_power(BitsF32 power) {
#ifdef __CUDA_ARCH__
    float exponent;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(exponent) : "f"(power.value));
    return exponent;
#else
    return (float)((power.bits >> 23) - 127);
#endif
}

/* -log(x) for a normal x in (0, 1), as -e log(2) - log(1 + f), where x = 2^e (1 + f) and 1 + f is within a
 * factor of sqrt(2) of 1. Inverting the bits of the exponent e + 1 gives -e. The polynomial is a minimax fit
 * of -log(1 + f) / f. `binary` takes the logarithm to base 2, which saves a multiply. */
PORTABLE float minus_log_f32(float x, bool binary) {
    const double unit = binary ? 1.4426950408889634 : 1;
    BitsF32 inverse = {x * (2 * 1.41421356F)};
    inverse.bits = ~inverse.bits & 0x7f800000;
    float f = fmaf(x, inverse.value, -1.0F);
    float p = (float)(unit * -0.087349385);
    p = fmaf(p, f, (float)(unit * 0.143076971));
    p = fmaf(p, f, (float)(unit * -0.149180174));
    p = fmaf(p, f, (float)(unit * 0.165704891));
    p = fmaf(p, f, (float)(unit * -0.199620664));
    p = fmaf(p, f, (float)(unit * 0.250017554));
    p = fmaf(p, f, (float)(unit * -0.333339512));
    p = fmaf(p, f, (float)(unit * 0.499999911));
    p = fmaf(p, f, (float)-unit);
    return fmaf(p, f, exponent_of_power(inverse) * (binary ? 1 : 0.693147181F));
}

/* The same split, then the series log(1 + f) = 2 (s + s^3 / 3 + s^5 / 5 ...) in s = f / (2 + f).
 * As 2 s = f - s f, the leading term is exact, and the rounding of s only touches a correction. */
PORTABLE double minus_log_f64(double x) {
    BitsF64 split = {x};
    int64_t exponent = (split.bits - 0x3fe6a09e00000000) >> 52;
    split.bits -= exponent * ((int64_t)1 << 52);
    double f = split.value - 1.0, s = f / (split.value + 1.0), square = s * s;
    double p = 2.0 / 21;
    p = fma(p, square, 2.0 / 19);
    p = fma(p, square, 2.0 / 17);
    p = fma(p, square, 2.0 / 15);
    p = fma(p, square, 2.0 / 13);
    p = fma(p, square, 2.0 / 11);
    p = fma(p, square, 2.0 / 9);
    p = fma(p, square, 2.0 / 7);
    p = fma(p, square, 2.0 / 5);
    p = fma(p, square, 2.0 / 3);
    return fma((double)(int32_t)exponent, -0.6931471805599453, fma(s, fma(-p, square, f), -f));
}

/* The GPU's own root is within 2^-23. Rounding it exactly takes four more instructions, and 3% of a draw. */
PORTABLE float root_f32(float x) {
#ifdef __CUDA_ARCH__
    float root;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
#else
    return sqrtf(x);
#endif
}

/* For |x| up to pi / 4: minimax fits in f32, Taylor's series in f64. */
PORTABLE float sine_f32(float x) {
    float square = x * x;
    return fmaf(fmaf(fmaf(-0.000195152592F, square, 0.0083321603F), square, -0.166666552F) * square, x, x);
}

PORTABLE float cosine_f32(float x) {
    float square = x * x;
    return fmaf(fmaf(fmaf(-0.00135918322F, square, 0.0416557752F), square, -0.499998838F), square, 1.0F);
}

PORTABLE double sine_f64(double x) {
    double square = x * x, p = 1.0 / 355687428096000;
    p = fma(p, square, -1.0 / 1307674368000);
    p = fma(p, square, 1.0 / 6227020800);
    p = fma(p, square, -1.0 / 39916800);
    p = fma(p, square, 1.0 / 362880);
    p = fma(p, square, -1.0 / 5040);
    p = fma(p, square, 1.0 / 120);
    p = fma(p, square, -1.0 / 6);
    return fma(p * square, x, x);
}

PORTABLE double cosine_f64(double x) {
    double square = x * x, p = 1.0 / 20922789888000;
    p = fma(p, square, -1.0 / 87178291200);
    p = fma(p, square, 1.0 / 479001600);
    p = fma(p, square, -1.0 / 3628800);
    p = fma(p, square, 1.0 / 40320);
    p = fma(p, square, -1.0 / 720);
    p = fma(p, square, 1.0 / 24);
    p = fma(p, square, -1.0 / 2);
    return fma(p, square, 1.0);
}
