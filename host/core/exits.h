/* Calls into users' own machine code, which may end the process if it is let. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *deed;  /* "called exit(3)"; NULL if the function returned */
    uintptr_t address; /* the memory that it could not touch, if that is what stopped it */
} Ending;

/* Calls `function(argument)`. If it calls exit or abort, fails an assert or faults, on this thread, control
 * comes back here with no destructor run. */
Ending catch_exits(void (*function)(void *), void *argument);
