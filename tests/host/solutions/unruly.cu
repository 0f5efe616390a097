// Exits, hangs or is killed, as the first letter of $UNRULY says. A path there makes it die once, as it
// removes that file.
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>
#include <unistd.h>

static void scan(const float *x, float *y, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        y[i] = sum += x[i];
}

// The process that times is the command's own child. Those that only check are further down.
static bool is_timed() {
    std::string program, command;
    std::ifstream arguments("/proc/" + std::to_string(getppid()) + "/cmdline");
    std::getline(std::getline(arguments, program, '\0'), command, '\0');
    return command == "judge";
}

void solve(const float *x, float *y, int n) {
    const char *way = std::getenv("UNRULY");
    if (*way == 'e' && n > 50) std::exit(0);
    if (*way == 'h' && n == 1) sleep(5);
    if (*way == 'k' && n == 5000 && is_timed()) std::raise(SIGKILL);
    if (*way == '/' && is_timed() && unlink(way) == 0) std::raise(SIGKILL);
    scan(x, y, n);
}
