/* A sum of squares of f64 values that neither overflows nor underflows, for both devices.
 * As in Blue's algorithm, huge and tiny values are scaled before they are squared. Scaling is by powers of
 * two, so ordinary data give the bits that a plain sum would. */
#pragma once

#include "kernels/portable.h"

/* The sum is value * 2^(1200 * range), where the range is -1, 0 or 1. */
typedef struct {
    double value;
    int range;
} Squares;

/* x * 2^(600 * range) */
PORTABLE double scale_by_range(double x, int range) {
    return x * (range > 0 ? 0x1p600 : range < 0 ? 0x1p-600 : 1);
}

/* Within 2^480 either way, 2^63 squares can be added as they are. */
PORTABLE Squares squares_of(double x) {
    int range = (fabs(x) > 0x1p480) - (fabs(x) < 0x1p-480);
    double scaled = scale_by_range(x, -range);
    Squares squares = {scaled * scaled, range};
    return squares;
}

/* A sum that is two ranges below the other is scaled by only one, which makes it negligible all the same. */
PORTABLE Squares squares_add(Squares a, Squares b) {
    if (a.range == b.range) {
        a.value += b.value;
        return a;
    }
    Squares high = a.range < b.range ? b : a, low = a.range < b.range ? a : b;
    int below = low.range - high.range;
    high.value += scale_by_range(scale_by_range(low.value, below), below);
    return high;
}

PORTABLE double squares_root(Squares squares) {
    return scale_by_range(sqrt(squares.value), squares.range);
}

PORTABLE double squares_over(Squares squares, double divisor) {
    return scale_by_range(scale_by_range(squares.value / divisor, squares.range), squares.range);
}
