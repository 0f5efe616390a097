/* When jansson runs out of memory it may blame the text, or leave a part of it out and succeed. */
#pragma once

#include "core/status.h"

void json_watch_memory(void);

/* Fails if jansson has been refused memory since json_watch_memory. */
Status json_had_memory(void);
