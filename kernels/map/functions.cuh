// A functor for each entry of functions.h, such as Add()(a, b). T is an integer type, bool, f32 or f64.
#pragma once

#include "kernels/map/functions.h"
#include "kernels/prelude.cuh"

#define MAP_FUNCTION(id, Functor, name, arity, takes, yields, floats, integers)                \
    struct Functor {                                                                           \
        static constexpr int ARITY = arity;                                                    \
        template <class T> __device__ auto operator()(T a, T b = T(), T c = T()) {             \
            using Result = Either<yields == YIELDS_BOOL, bool, T>;                             \
            using Real [[maybe_unused]] = T;                                                   \
            [[maybe_unused]] constexpr bool SIGNED = is_signed<T>, BOOLEAN = is_same<T, bool>; \
            if constexpr (is_float<T>)                                                         \
                return Result(floats);                                                         \
            else                                                                               \
                return Result(integers);                                                       \
        }                                                                                      \
    };
MAP_FUNCTIONS
#undef MAP_FUNCTION
