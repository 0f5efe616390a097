/* Every elementwise function, once. The host's loops, the GPU's functors and the bindings are all made from
 * this list, each by defining
 *
 *   MAP_FUNCTION(id, Functor, name, arity, takes, yields, floats, integers)
 *
 * `name` is the tensor's method or metamethod, or NULL if bindings/map.c binds the function by hand.
 * `floats` and `integers` are expressions of the operands `a`, `b` and `c`, in what C and CUDA share:
 *
 *             the operands' type                    also in scope
 *   floats    Real: f64, or on a GPU f32 for less   the functions of math.h
 *   integers  of any width and sign                 SIGNED and BOOLEAN, which describe the dtype
 *
 * An integer result wraps to its dtype. */
#pragma once

#include "kernels/map/arithmetic.h"

typedef enum {
    TAKES_FLOATS = 1,
    TAKES_INTEGERS = 2,
    TAKES_BOOLS = 4,
    TAKES_NUMBERS = TAKES_FLOATS | TAKES_INTEGERS,
    TAKES_MASKS = TAKES_INTEGERS | TAKES_BOOLS,
    TAKES_ALL = TAKES_NUMBERS | TAKES_BOOLS,
} MapTakes;

typedef enum {
    YIELDS_SAME, /* the inputs' dtype */
    YIELDS_REAL, /* the same, but integers are worked on as f64 */
    YIELDS_BOOL,
} MapYield;

/* The kinds of entry. Each asks for an expression for every kind of dtype that it takes. */
// clang-format off
#define OF_ALL(id, Functor, name, arity, floats, integers) \
    MAP_FUNCTION(id, Functor, name, arity, TAKES_ALL, YIELDS_SAME, floats, integers)
#define OF_NUMBERS(id, Functor, name, arity, floats, integers) \
    MAP_FUNCTION(id, Functor, name, arity, TAKES_NUMBERS, YIELDS_SAME, floats, integers)
#define OF_REALS(id, Functor, name, arity, floats) \
    MAP_FUNCTION(id, Functor, name, arity, TAKES_ALL, YIELDS_REAL, floats, 0)
#define PREDICATE(id, Functor, name, arity, floats, integers) \
    MAP_FUNCTION(id, Functor, name, arity, TAKES_ALL, YIELDS_BOOL, floats, integers)
#define OF_BITS(id, Functor, name, arity, takes, integers) \
    MAP_FUNCTION(id, Functor, name, arity, takes, YIELDS_SAME, 0, integers)

/* Signed overflow is undefined. Ours wraps, so integers are added and multiplied as unsigned. */
#define WRAP(x) ((uint64_t)(x))
#define LOWER(x, y) ((x) < (y) || (x) != (x) ? (x) : (y))
#define HIGHER(x, y) ((x) > (y) || (x) != (x) ? (x) : (y))
#define BY_SIGN(function) (SIGNED ? WRAP(function##_signed((int64_t)a, (int64_t)b)) : function##_unsigned(a, b))

#define MAP_FUNCTIONS \
    OF_ALL(MAP_COPY, Copy, NULL, 1, a, a) \
    OF_NUMBERS(MAP_NEG, Neg, "__unm", 1, -a, 0 - WRAP(a)) \
    OF_ALL(MAP_ABS, Abs, "abs", 1, fabs(a), SIGNED && (int64_t)a < 0 ? 0 - WRAP(a) : WRAP(a)) \
    OF_ALL(MAP_SIGN, Sign, "sign", 1, (a > 0) - (a < 0), SIGNED && (int64_t)a < 0 ? -1 : a != 0) \
    OF_NUMBERS(MAP_FLOOR, Floor, "floor", 1, floor(a), a) \
    OF_NUMBERS(MAP_CEIL, Ceil, "ceil", 1, ceil(a), a) \
    OF_NUMBERS(MAP_ROUND, Round, "round", 1, rint(a), a) \
    \
    OF_REALS(MAP_EXP, Exp, "exp", 1, exp(a)) \
    OF_REALS(MAP_EXP2, Exp2, "exp2", 1, exp2(a)) \
    OF_REALS(MAP_EXPM1, Expm1, "expm1", 1, expm1(a)) \
    OF_REALS(MAP_LOG, Log, "log", 1, log(a)) \
    OF_REALS(MAP_LOG2, Log2, "log2", 1, log2(a)) \
    OF_REALS(MAP_LOG1P, Log1p, "log1p", 1, log1p(a)) \
    OF_REALS(MAP_SQRT, Sqrt, "sqrt", 1, sqrt(a)) \
    OF_REALS(MAP_RSQRT, Rsqrt, "rsqrt", 1, 1 / sqrt(a)) \
    OF_REALS(MAP_SIN, Sin, "sin", 1, sin(a)) \
    OF_REALS(MAP_COS, Cos, "cos", 1, cos(a)) \
    OF_REALS(MAP_TANH, Tanh, "tanh", 1, tanh(a)) \
    OF_REALS(MAP_ERF, Erf, "erf", 1, erf(a)) \
    \
    OF_NUMBERS(MAP_RELU, Relu, "relu", 1, a < 0 ? 0 : a, a > 0 ? a : 0) \
    OF_REALS(MAP_SIGMOID, Sigmoid, "sigmoid", 1, 1 / (1 + exp(-a))) \
    OF_REALS(MAP_SILU, Silu, "silu", 1, a / (1 + exp(-a))) \
    /* 1 + erf and 1 + tanh would cancel below zero. The factors are -sqrt(1/2) and -sqrt(8/pi). */ \
    OF_REALS(MAP_GELU, Gelu, NULL, 1, a / 2 * erfc((Real)-0.7071067811865476 * a)) \
    OF_REALS(MAP_GELU_TANH, GeluTanh, NULL, 1, \
             a / (1 + exp((Real)-1.5957691216057308 * a * (1 + (Real)0.044715 * a * a)))) \
    \
    OF_ALL(MAP_ADD, Add, "__add", 2, a + b, WRAP(a) + b) \
    OF_NUMBERS(MAP_SUB, Sub, "__sub", 2, a - b, WRAP(a) - b) \
    OF_ALL(MAP_MUL, Mul, "__mul", 2, (a * b), WRAP(a) * b) \
    OF_REALS(MAP_DIV, Div, "__div", 2, a / b) \
    /* The next three work in f64 on a GPU too, so that both devices round to the same f32. */ \
    OF_NUMBERS(MAP_FLOOR_DIV, FloorDiv, "__idiv", 2, floor((double)a / b), BY_SIGN(floor_div)) \
    OF_NUMBERS(MAP_MOD, Mod, "__mod", 2, floor_mod_float(a, b), BY_SIGN(floor_mod)) \
    OF_NUMBERS(MAP_POW, Pow, "__pow", 2, b == 2 ? a * a : (Real)pow((double)a, (double)b), BY_SIGN(power)) \
    \
    OF_BITS(MAP_NOT, BitNot, "__bnot", 1, TAKES_MASKS, BOOLEAN ? WRAP(!a) : ~WRAP(a)) \
    OF_BITS(MAP_AND, BitAnd, "__band", 2, TAKES_MASKS, (a & b)) \
    OF_BITS(MAP_OR, BitOr, "__bor", 2, TAKES_MASKS, a | b) \
    OF_BITS(MAP_XOR, BitXor, "__bxor", 2, TAKES_MASKS, a ^ b) \
    OF_BITS(MAP_SHIFT_LEFT, ShiftLeft, "__shl", 2, TAKES_INTEGERS, shift_left(a, b)) \
    OF_BITS(MAP_SHIFT_RIGHT, ShiftRight, "__shr", 2, TAKES_INTEGERS, BY_SIGN(shift_right)) \
    \
    PREDICATE(MAP_ISNAN, IsNan, "isnan", 1, a != a, false) \
    PREDICATE(MAP_ISFINITE, IsFinite, "isfinite", 1, a - a == 0, true) \
    PREDICATE(MAP_EQ, Eq, "eq", 2, a == b, a == b) \
    PREDICATE(MAP_NE, Ne, "ne", 2, a != b, a != b) \
    PREDICATE(MAP_LT, Lt, "lt", 2, a < b, a < b) \
    PREDICATE(MAP_LE, Le, "le", 2, a <= b, a <= b) \
    PREDICATE(MAP_GT, Gt, "gt", 2, a > b, a > b) \
    PREDICATE(MAP_GE, Ge, "ge", 2, a >= b, a >= b) \
    \
    OF_ALL(MAP_MINIMUM, Minimum, "minimum", 2, LOWER(a, b), a < b ? a : b) \
    OF_ALL(MAP_MAXIMUM, Maximum, "maximum", 2, HIGHER(a, b), a > b ? a : b) \
    OF_ALL(MAP_CLAMP, Clamp, NULL, 3, LOWER(HIGHER(a, b), c), LOWER(HIGHER(a, b), c)) \
    OF_ALL(MAP_WHERE, Where, NULL, 3, a != 0 ? b : c, a != 0 ? b : c)
// clang-format on
