/* The libraries that ops may call on, for telling a user which of them can be had. */
#pragma once

#include "core/status.h"

typedef struct {
    const char *name; /* that of its Library */
    Status (*open)(void);
} OpLibrary;

/* Ends with a NULL name. One that this build has no use for is there too, and fails to open. */
extern const OpLibrary op_libraries[];
