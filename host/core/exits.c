/* The program has its own exit, abort and __assert_fail, so the loader binds every library's calls to these.
 * The C library's calls to its own abort, as for a damaged heap, stay its own and do end the process. */
#include "core/exits.h"

#include "core/util.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local jmp_buf *way_back;
static _Thread_local char deed[1024];
static _Thread_local uintptr_t fault_address;
static struct sigaction earlier[NSIG];
static pid_t caller; /* a child that the code forks must really exit */

/* Returns only if no foreign call is under way. */
__attribute__((format(printf, 1, 2))) static void go_back(const char *format, ...) {
    jmp_buf *target = way_back;
    if (!target || getpid() != caller) return;
    way_back = NULL;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(deed, sizeof deed, format, arguments);
    va_end(arguments);
    longjmp(*target, 1);
}

static void on_fault(int signal, siginfo_t *info, void *context) {
    if (info->si_code > 0) { /* and not sent by kill */
        fault_address = signal == SIGSEGV || signal == SIGBUS ? (uintptr_t)info->si_addr : 0;
        if (signal == SIGFPE) go_back("divided an integer by zero");
        if (signal == SIGILL) go_back("reached an illegal instruction (does a function lack its return?)");
        go_back("had a segmentation fault at address 0x%" PRIxPTR, fault_address);
    }
    sigaction(signal, &earlier[signal], NULL);
    if (info->si_code <= 0) raise(signal); /* a real fault happens again by itself */
}

static void catch_faults(void) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
    for (int i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &action, &earlier[signals[i]]);
}

Ending catch_exits(void (*function)(void *), void *argument) {
    jmp_buf here;
    if (!caller) {
        caller = getpid();
        catch_faults();
    }
    fault_address = 0;
    if (setjmp(here)) return (Ending){deed, fault_address};
    way_back = &here;
    function(argument);
    way_back = NULL;
    return (Ending){0};
}

/* Sets the function pointer at `pointer` to the C library's function of this name. */
static void find_real(const char *name, void *pointer) {
    void *address = dlsym(RTLD_NEXT, name);
    memcpy(pointer, (const void *)&address, sizeof address);
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

void exit(int code) {
    void (*real)(int) = NULL;
    go_back("called exit(%d)", code);
    find_real("exit", (void *)&real);
    real(code);
    __builtin_unreachable();
}

void abort(void) {
    void (*real)(void) = NULL;
    go_back("called abort()");
    find_real("abort", (void *)&real);
    real();
    __builtin_unreachable();
}

void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
    void (*real)(const char *, const char *, unsigned, const char *) = NULL;
    go_back("failed assert(%s) at %s:%u", condition, file, line);
    find_real("__assert_fail", (void *)&real);
    real(condition, file, line, function);
    __builtin_unreachable();
}

// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
