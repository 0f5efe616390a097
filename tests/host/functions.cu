// A whole program, with host functions of every sort. None of them needs a GPU.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#ifndef FACTOR
#define FACTOR 2
#endif

typedef float Real;
enum class Sign : short { minus = -1, plus = 1 };
struct Affine {
    double scale;
    int shift;
};

extern "C" void scale(const Real *__restrict__ x, Real *y, int n) {
    for (int i = 0; i < n; i++)
        y[i] = FACTOR * x[i];
}

namespace sums {
template <class T, int STEP> T strided(const T *x, size_t n) noexcept {
    T sum = 0;
    for (size_t i = 0; i < n; i += STEP)
        sum += x[i];
    return sum;
}
} // namespace sums

void put(float *x) {
    *x = 0.5f;
}

int put(int *x) {
    return *x = -7;
}

static int calls;

static int count() {
    return ++calls;
}

bool has_counted(int times) {
    return calls == times;
}

Sign apply(const Affine &affine, Sign sign, const float &x, double &result) {
    result = (int)sign * (affine.scale * x + affine.shift);
    return result < 0 ? Sign::minus : Sign::plus;
}

size_t stream_address(int unused, cudaStream_t stream = 0) {
    return (size_t)stream;
}

cudaError_t report(int code) {
    return (cudaError_t)code;
}

enum Way { returns, exits, aborts, asserts, throws, throws_int, faults };

void leave(Way way) {
    if (way == exits) exit(3);
    if (way == aborts) abort();
    assert(way != asserts);
    if (way == throws) throw std::runtime_error("too few rows");
    if (way == throws_int) throw 1;
    volatile int *volatile nowhere = nullptr;
    if (way == faults) nowhere[4] = 1;
}

__global__ void idle() {}

void launch_too_many() {
    idle<<<1, 4096>>>();
}

extern "C" int in_another_library(void);

int main() {
    return in_another_library();
}
