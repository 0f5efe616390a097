/* Raw values for kernels: what gpu.bytes, gpu.tensor_map and gpu.texture return. */
#pragma once

#include "bindings/arguments.h"
#include "core/storage.h"

typedef struct {
    char *data;
    int64_t size;
    int storage_count;
    Storage *storages[]; /* a reference to each that the data points into */
} Bytes;

/* NULL if the value is something else. */
const Bytes *test_bytes(lua_State *L, int index);
