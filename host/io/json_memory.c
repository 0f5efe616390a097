#include "io/json_memory.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>

static bool refused;

static void *allocate(size_t size) {
    void *block = malloc(size);
    refused |= !block;
    return block;
}

void json_watch_memory(void) {
    json_set_alloc_funcs(allocate, free);
    refused = false;
}

Status json_had_memory(void) {
    return refused ? out_of_host_memory() : STATUS_OK;
}
