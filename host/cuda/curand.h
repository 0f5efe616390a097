/* cuRAND's host API, opened on first use, with one Philox generator for each device. */
#pragma once

#include "core/device.h"
#include "core/library.h"

#include <curand.h>

#define CURAND_FUNCTIONS(X)               \
    X(curandGetVersion)                   \
    X(curandCreateGenerator)              \
    X(curandCreateGeneratorHost)          \
    X(curandDestroyGenerator)             \
    X(curandSetStream)                    \
    X(curandSetGeneratorOrdering)         \
    X(curandSetPseudoRandomGeneratorSeed) \
    X(curandSetGeneratorOffset)           \
    X(curandGenerate)                     \
    X(curandGenerateUniform)              \
    X(curandGenerateUniformDouble)        \
    X(curandGenerateNormal)               \
    X(curandGenerateNormalDouble)

typedef struct {
    CURAND_FUNCTIONS(LIBRARY_POINTER)
} Curand;

/* Filled once curand_open has succeeded. */
extern Curand curand;

/* Needs no GPU. */
Status curand_open(void);

/* The device's generator, set to work on its current stream. It lives as long as the process. */
Status curand_generator(Device *device, curandGenerator_t *generator);

/* Turns what `function` returned into a status. */
Status curand_check(curandStatus_t result, const char *function);

#define CURAND_CALL(function, ...) curand_check(curand.function(__VA_ARGS__), #function)
