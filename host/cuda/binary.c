#include "cuda/compile.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ptxas reports on each kernel like this:
 *
 *   ptxas info    : Compiling entry function 'SYMBOL' for 'sm_90a'
 *   ptxas info    : Function properties for SYMBOL
 *       8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
 *   ptxas info    : Used 32 registers, used 1 barriers, 4096 bytes smem
 */
static const char heading[] = "Compiling entry function '";

/* The number that stands before `label`, or 0 if the report, which stops at `end`, has no such label. */
static int number_before(const char *report, const char *end, const char *label) {
    const char *at = memmem(report, end - report, label, strlen(label));
    if (!at) return 0;
    while (at > report && isdigit((unsigned char)at[-1]))
        at--;
    return (int)strtol(at, NULL, 10);
}

void binary_read_resources(Binary *binary) {
    size_t length = strlen(binary->symbol);
    for (const char *report = strstr(binary->log, heading); report; report = strstr(report, heading)) {
        report += strlen(heading);
        if (strncmp(report, binary->symbol, length) != 0 || report[length] != '\'') continue;
        const char *end = strstr(report, heading);
        if (!end) end = report + strlen(report);
        binary->registers = number_before(report, end, " registers");
        binary->spill_bytes = number_before(report, end, " bytes spill stores");
        binary->stack_bytes = number_before(report, end, " bytes stack frame");
        binary->shared_bytes = number_before(report, end, " bytes smem");
    }
}

void binary_release(Binary *binary) {
    free(binary->image);
    free(binary->symbol);
    free(binary->ptx);
    free(binary->log);
    *binary = (Binary){0};
}
