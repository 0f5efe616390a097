/* PTX's float formats. A double holds every value of each exactly. */
#pragma once

#include "emulator/code.h"

#include <string.h>

static inline uint64_t bits_of_double(double x) {
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof x);
    return bits;
}

double float_value(uint64_t bits, Type type);

/* Rounds once. A NaN becomes the one that a GPU makes, except in f64. */
uint64_t float_bits(double x, Type type, Rounding rounding);
uint64_t float_of_integer(bool negative, uint64_t magnitude, Type type, Rounding rounding);

double float_largest(Type type);
uint64_t float_flushed(uint64_t bits, Type type); /* a subnormal becomes a zero of its sign */

/* A source's value and a result's bits, as the instruction's .ftz, .sat and .relu have them. */
double float_source(const Instruction *instruction, uint64_t bits, Type type);
uint64_t float_result(const Instruction *instruction, double x, Type type);
