#include <stdio.h>

int main(void) {
    puts("gpulua " GPULUA_VERSION);
    return 0;
}
