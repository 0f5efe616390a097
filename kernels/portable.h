/* For headers that both the host's C and the kernels include: argument structs, and arithmetic that
 * must give the same bits on both devices. */
#pragma once

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#endif

#ifdef __CUDACC__
#define PORTABLE __device__ __forceinline__
#else
#define PORTABLE static inline __attribute__((always_inline))
#endif
