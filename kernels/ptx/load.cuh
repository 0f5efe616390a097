// Loads from global memory that a kernel does not write. Each is predicated rather than branched round, which
// lets a run of them be on their way together.
#pragma once

#include "kernels/prelude.cuh"

#define LOAD_IF(modifiers)                                                                             \
    if constexpr (sizeof(Value) == 16)                                                                 \
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global" modifiers                    \
                     ".v4.b32 {%0, %1, %2, %3}, [%4]; }"                                               \
                     : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])                  \
                     : "l"(from), "r"(int(inside)));                                                   \
    else if constexpr (sizeof(Value) == 8)                                                             \
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p ld.global" modifiers                    \
                     ".v2.b32 {%0, %1}, [%2]; }"                                                       \
                     : "+r"(words[0]), "+r"(words[1])                                                  \
                     : "l"(from), "r"(int(inside)));                                                   \
    else                                                                                               \
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global" modifiers ".b%3 %0, [%1]; }" \
                     : "+r"(words[0])                                                                  \
                     : "l"(from), "r"(int(inside)), "n"(8 * sizeof(Value)))

template <int HINT, typename Value> __device__ inline Value load_or_zero(bool inside, const Value *from) {
    u32 words[4] = {};
    if constexpr (HINT == 0) {
        LOAD_IF(".nc");
    }
    if constexpr (HINT == 1) {
        LOAD_IF(".nc.L1::no_allocate");
    }
    if constexpr (HINT == 2) {
        LOAD_IF(".nc.L2::256B");
    }
    if constexpr (HINT == 3) {
        LOAD_IF(".cs");
    }
    Value value;
    memcpy(&value, words, sizeof value);
    return value;
}

__device__ inline void prefetch_to_l2(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
