// Exits, hangs or is killed, as the first letter of $UNRULY says.
#include <csignal>
#include <cstdlib>
#include <unistd.h>

static void scan(const float *x, float *y, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        y[i] = sum += x[i];
}

// At the timed size, and only after the calls that a worker screens.
static bool is_timed(int n) {
    static int calls;
    return n == 5000 && ++calls > 40;
}

void solve(const float *x, float *y, int n) {
    const char *way = std::getenv("UNRULY");
    if (*way == 'e' && n > 50) std::exit(0);
    if (*way == 'h' && n == 1) sleep(5);
    if (*way == 'k' && is_timed(n)) std::raise(SIGKILL);
    scan(x, y, n);
}
