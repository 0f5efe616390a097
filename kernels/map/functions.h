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

typedef enum { TAKES_FLOATS = 1, TAKES_INTEGERS = 2, TAKES_BOOLS = 4 } MapTakes;
enum { TAKES_NUMBERS = TAKES_FLOATS | TAKES_INTEGERS, TAKES_ALL = TAKES_NUMBERS | TAKES_BOOLS };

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

/* Signed overflow is undefined. Ours wraps, so integers are added and multiplied as unsigned. */
#define WRAP(x) ((uint64_t)(x))
#define LOWER(x, y) ((x) < (y) || (x) != (x) ? (x) : (y))
#define HIGHER(x, y) ((x) > (y) || (x) != (x) ? (x) : (y))
#define BY_SIGN(function) (SIGNED ? WRAP(function##_signed((int64_t)a, (int64_t)b)) : function##_unsigned(a, b))

#define MAP_FUNCTIONS \
    OF_ALL(MAP_COPY, Copy, NULL, 1, a, a) \
    OF_NUMBERS(MAP_NEG, Neg, "__unm", 1, -a, 0 - WRAP(a)) \
    OF_ALL(MAP_ABS, Abs, "abs", 1, fabs(a), SIGNED && (int64_t)a < 0 ? 0 - WRAP(a) : WRAP(a)) \
    \
    OF_REALS(MAP_EXP, Exp, "exp", 1, exp(a)) \
    OF_REALS(MAP_LOG, Log, "log", 1, log(a)) \
    OF_REALS(MAP_SQRT, Sqrt, "sqrt", 1, sqrt(a)) \
    OF_REALS(MAP_TANH, Tanh, "tanh", 1, tanh(a)) \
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
