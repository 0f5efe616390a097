// The functions that map.cu applies. T is an integer type, bool, f32 or f64.
#pragma once

#include "kernels/map/arithmetic.h"
#include "kernels/prelude.cuh"

// Signed overflow is undefined in C++. Ours wraps, so integers are added and multiplied as unsigned.
template <class T> using Wrapping = Either<is_float<T>, T, u64>;

template <int N> struct Takes { static constexpr int ARITY = N; };

// clang-format off
struct Copy : Takes<1> { template <class T> __device__ T operator()(T x) { return x; } };
struct Neg : Takes<1> { template <class T> __device__ T operator()(T x) { return T(-Wrapping<T>(x)); } };
struct Exp : Takes<1> { template <class T> __device__ T operator()(T x) { return exp(x); } };
struct Log : Takes<1> { template <class T> __device__ T operator()(T x) { return log(x); } };
struct Sqrt : Takes<1> { template <class T> __device__ T operator()(T x) { return sqrt(x); } };
struct Tanh : Takes<1> { template <class T> __device__ T operator()(T x) { return tanh(x); } };
struct IsNan : Takes<1> { template <class T> __device__ bool operator()(T x) { return x != x; } };
struct IsFinite : Takes<1> { template <class T> __device__ bool operator()(T x) { return x - x == 0; } };

struct Add : Takes<2> { template <class T> __device__ T operator()(T a, T b) { return T(Wrapping<T>(a) + b); } };
struct Sub : Takes<2> { template <class T> __device__ T operator()(T a, T b) { return T(Wrapping<T>(a) - b); } };
struct Mul : Takes<2> { template <class T> __device__ T operator()(T a, T b) { return T(Wrapping<T>(a) * b); } };
struct Div : Takes<2> { template <class T> __device__ T operator()(T a, T b) { return a / b; } };
struct Minimum : Takes<2> { template <class T> __device__ T operator()(T a, T b) { return a < b || a != a ? a : b; } };
struct Maximum : Takes<2> { template <class T> __device__ T operator()(T a, T b) { return a > b || a != a ? a : b; } };

struct Eq : Takes<2> { template <class T> __device__ bool operator()(T a, T b) { return a == b; } };
struct Ne : Takes<2> { template <class T> __device__ bool operator()(T a, T b) { return a != b; } };
struct Lt : Takes<2> { template <class T> __device__ bool operator()(T a, T b) { return a < b; } };
struct Le : Takes<2> { template <class T> __device__ bool operator()(T a, T b) { return a <= b; } };
struct Gt : Takes<2> { template <class T> __device__ bool operator()(T a, T b) { return a > b; } };
struct Ge : Takes<2> { template <class T> __device__ bool operator()(T a, T b) { return a >= b; } };
// clang-format on

struct Abs : Takes<1> {
    template <class T> __device__ T operator()(T x) {
        if constexpr (is_float<T>)
            return fabs(x);
        else if constexpr (is_signed<T>)
            return x < 0 ? Neg()(x) : x;
        else
            return x;
    }
};

// The next three work in f64, as the host does, so that both devices round to the same f32.
struct FloorDiv : Takes<2> {
    template <class T> __device__ T operator()(T a, T b) {
        if constexpr (is_float<T>)
            return T(floor(f64(a) / b));
        else if constexpr (is_signed<T>)
            return T(floor_div_signed(a, b));
        else
            return T(floor_div_unsigned(a, b));
    }
};

struct Mod : Takes<2> {
    template <class T> __device__ T operator()(T a, T b) {
        if constexpr (is_float<T>)
            return T(floor_mod_float(a, b));
        else if constexpr (is_signed<T>)
            return T(floor_mod_signed(a, b));
        else
            return T(floor_mod_unsigned(a, b));
    }
};

struct Pow : Takes<2> {
    template <class T> __device__ T operator()(T a, T b) {
        if constexpr (is_float<T>)
            return b == 2 ? a * a : T(pow(f64(a), f64(b)));
        else if constexpr (is_signed<T>)
            return T(power_signed(a, b));
        else
            return T(power_unsigned(a, b));
    }
};

struct Clamp : Takes<3> {
    template <class T> __device__ T operator()(T x, T low, T high) {
        return Minimum()(Maximum()(x, low), high);
    }
};

struct Where : Takes<3> {
    template <class T> __device__ T operator()(T mask, T a, T b) { return mask != T(0) ? a : b; }
};
