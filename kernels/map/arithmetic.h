/* The arithmetic that C leaves undefined or does not have, defined once for both devices.
 * Division rounds down and a remainder has the divisor's sign, as in Lua; an integer over 0 gives 0. */
#pragma once

#include "kernels/portable.h"

PORTABLE int64_t floor_div_signed(int64_t a, int64_t b) {
    if (b == 0) return 0;
    if (b == -1) return (int64_t)(0 - (uint64_t)a); /* the lowest integer wraps to itself */
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

PORTABLE int64_t floor_mod_signed(int64_t a, int64_t b) {
    if (b == 0 || b == -1) return 0;
    int64_t rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

PORTABLE uint64_t floor_div_unsigned(uint64_t a, uint64_t b) {
    return b ? a / b : 0;
}

PORTABLE uint64_t floor_mod_unsigned(uint64_t a, uint64_t b) {
    return b ? a % b : 0;
}

PORTABLE double floor_mod_float(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

PORTABLE uint64_t power_unsigned(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent > 0; exponent >>= 1, base *= base)
        if (exponent & 1) result *= base;
    return result;
}

/* A negative power is a fraction, truncated: 0 unless the base is 1 or -1. */
PORTABLE int64_t power_signed(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    return (int64_t)power_unsigned((uint64_t)base, (uint64_t)exponent);
}

/* A count that is negative, or the width or more, shifts every bit out. */
PORTABLE uint64_t shift_left(uint64_t a, uint64_t count) {
    return count < 64 ? a << count : 0;
}

PORTABLE uint64_t shift_right_unsigned(uint64_t a, uint64_t count) {
    return count < 64 ? a >> count : 0;
}

PORTABLE int64_t shift_right_signed(int64_t a, int64_t count) {
    return a >> ((uint64_t)count < 64 ? count : 63);
}
