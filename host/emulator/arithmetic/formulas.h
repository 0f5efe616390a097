/* What the arithmetic instructions compute, for one lane. */
#pragma once

#include "emulator/code.h"

/* The variants of the rows that share a formula. */
enum { DO_ADD, DO_SUB, DO_MUL, DO_FMA, DO_DIV, DO_RCP, DO_SQRT };
enum { DO_RSQRT, DO_SIN, DO_COS, DO_LG2, DO_EX2, DO_TANH };
enum { DO_MIN, DO_MAX };
enum { TEST_FINITE, TEST_INFINITE, TEST_NUMBER, TEST_NAN, TEST_NORMAL, TEST_SUBNORMAL };
enum { PERMUTE_ANY, PERMUTE_F4E, PERMUTE_B4E, PERMUTE_RC8, PERMUTE_ECL, PERMUTE_ECR, PERMUTE_RC16 };

/* integers.c */
Formula integer_add, integer_sub, integer_multiply, integer_multiply24, integer_divide, integer_remainder,
    integer_abs, integer_negate, integer_extreme, integer_sad, integer_differences, integer_dot4,
    integer_dot2;

/* bits.c */
Formula bits_and, bits_or, bits_xor, bits_not, bits_cnot, bits_lop3, bits_shift_left, bits_shift_right,
    bits_funnel, bits_count, bits_leading_zeros, bits_find, bits_nth_set, bits_reverse, bits_extract,
    bits_insert, bits_mask, bits_extend, bits_permute, bits_select, bits_select_by_sign;

/* reals.c */
Formula real_arithmetic, real_function, real_abs, real_negate, real_copysign, real_extreme, real_test;

/* conversions.c */
Formula convert, convert_pair, convert_pack, convert_address, is_in_space, set_by_comparison;

/* Whether the instruction's comparison holds of two values of `type`. */
bool comparison_holds(const Instruction *instruction, uint64_t a, uint64_t b, Type type);

/* `value` and, or or xor `other`, if the instruction names one of those. */
bool combine_truths(const Instruction *instruction, bool value, bool other);
