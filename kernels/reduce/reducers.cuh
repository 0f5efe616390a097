// What each reduction does. Total is the type in which it accumulates. A reducer has:
//   identity()                     the result so far, before any element
//   term(x, index, center)         one element as a result so far
//   merge(a, b)                    two of those as one, in any order
//   finish(total, divisor)         the answer
#pragma once

#include "kernels/map/functions.cuh"
#include "kernels/reduce/squares.h"

// Only some reducers use the index, and the compiler drops it from the others' loops.
template <class Total> struct alignas(8) Partial {
    Total value;
    i64 index;
};

// |x| as a Total. It widens first, so that the lowest i8 gives 128.
template <class Total, class T> __device__ Total magnitude(T x) {
    return Abs()(convert<Total>(x));
}

template <class Total> struct Sum {
    using State = Partial<Total>;
    __device__ static State identity() { return {0}; }
    template <class T> __device__ static State term(T x, i64, f64) { return {convert<Total>(x)}; }
    __device__ static State merge(State a, State b) { return {Add()(a.value, b.value)}; }
    __device__ static Total finish(State total, f64) { return total.value; }
};

template <class Total> struct Mean : Sum<Total> {
    __device__ static Total finish(Partial<Total> total, f64 divisor) { return total.value / divisor; }
};

template <class Total> struct Var : Mean<Total> {
    template <class T> __device__ static Partial<Total> term(T x, i64, f64 center) {
        Total deviation = convert<Total>(x) - center;
        return {deviation * deviation};
    }
};

template <class Total> struct Norm1 : Sum<Total> {
    template <class T> __device__ static Partial<Total> term(T x, i64, f64) { return {magnitude<Total>(x)}; }
};

template <class Total> struct Norm2 : Var<Total> {
    __device__ static Total finish(Partial<Total> total, f64) { return sqrt(total.value); }
};

// The same two for f64 elements, whose squares may not fit an f64. The index holds the sum's range.
template <class Total> struct ScaledVar {
    using State = Partial<Total>;
    __device__ static State state(Squares sum) { return {sum.value, sum.range}; }
    __device__ static Squares sum(State total) { return {total.value, int(total.index)}; }

    __device__ static State identity() { return state(squares_of(0)); }
    __device__ static State term(f64 x, i64, f64 center) { return state(squares_of(x - center)); }
    __device__ static State merge(State a, State b) { return state(squares_add(sum(a), sum(b))); }
    __device__ static Total finish(State total, f64 divisor) { return squares_over(sum(total), divisor); }
};

template <class Total> struct ScaledNorm2 : ScaledVar<Total> {
    __device__ static Total finish(Partial<Total> total, f64) {
        return squares_root(ScaledVar<Total>::sum(total));
    }
};

template <class Total> struct Prod : Sum<Total> {
    using State = Partial<Total>;
    __device__ static State identity() { return {1}; }
    __device__ static State merge(State a, State b) { return {Mul()(a.value, b.value)}; }
};

template <class Total> __device__ Total extreme(bool high) {
    if constexpr (is_float<Total>)
        return Total(__uint_as_float(high ? 0x7f800000 : 0xff800000));
    else
        return high ? highest<Total> : lowest<Total>;
}

template <class Total> struct Min : Sum<Total> {
    using State = Partial<Total>;
    __device__ static State identity() { return {extreme<Total>(true)}; }
    __device__ static State merge(State a, State b) { return {Minimum()(a.value, b.value)}; }
};

template <class Total> struct Max : Sum<Total> {
    using State = Partial<Total>;
    __device__ static State identity() { return {extreme<Total>(false)}; }
    __device__ static State merge(State a, State b) { return {Maximum()(a.value, b.value)}; }
};

template <class Total> struct AbsMax : Norm1<Total> {
    using State = Partial<Total>;
    __device__ static State merge(State a, State b) { return Max<Total>::merge(a, b); }
};

// The first NaN if there is one, or else the first of the highest or lowest; counted from 1.
template <class Total, bool HIGHEST> struct ArgExtreme {
    using State = Partial<Total>;
    __device__ static State identity() { return {extreme<Total>(!HIGHEST), highest<i64>}; }
    template <class T> __device__ static State term(T x, i64 index, f64) {
        return {convert<Total>(x), index};
    }
    __device__ static State merge(State a, State b) {
        bool a_nan = a.value != a.value, b_nan = b.value != b.value;
        bool tie = a.value == b.value || (a_nan && b_nan);
        bool beyond = HIGHEST ? a.value > b.value : a.value < b.value;
        return (tie ? a.index < b.index : a_nan || beyond) ? a : b;
    }
    __device__ static i64 finish(State total, f64) { return total.index + 1; }
};

template <class Total> using ArgMax = ArgExtreme<Total, true>;
template <class Total> using ArgMin = ArgExtreme<Total, false>;
