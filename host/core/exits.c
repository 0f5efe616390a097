/* The program has its own exit, abort and __assert_fail, so the loader binds every library's calls to these.
 * The C library's calls to its own abort, as for a damaged heap, stay its own and do end the process. */
#include "core/exits.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local jmp_buf *way_back;
static _Thread_local char deed[1024];
static pid_t caller; /* a child that the code forks must really exit */

const char *catch_exits(void (*function)(void *), void *argument) {
    jmp_buf here;
    if (!caller) caller = getpid();
    if (setjmp(here)) return deed;
    way_back = &here;
    function(argument);
    way_back = NULL;
    return NULL;
}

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
