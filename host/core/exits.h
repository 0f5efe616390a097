/* Calls into users' own machine code, which may try to end the process. */
#pragma once

#include <stddef.h>

/* Calls `function(argument)`. If it calls exit or abort or fails an assert, on this thread, control comes back
 * here with no destructor run. Returns NULL, or else what it did: "called exit(3)". */
const char *catch_exits(void (*function)(void *), void *argument);
