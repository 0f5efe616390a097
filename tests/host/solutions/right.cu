// The files of this folder solve the catalogue's scan on the CPU, well or badly.
#include <cstdio>

extern "C" void solve(const float *x, float *y, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        y[i] = sum += x[i];
    if (n == 1) std::puts("chatter");
}
