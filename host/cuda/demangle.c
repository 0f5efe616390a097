#include "core/library.h"
#include "cuda/compile.h"

#include <string.h>

static struct Runtime {
    char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);
} runtime;

static const LibrarySymbol symbols[] = {{"__cxa_demangle", offsetof(struct Runtime, demangle)}, {NULL, 0}};

static Library library = {
    .name = "libstdc++", .file = "libstdc++.so.6", .symbols = symbols, .table = &runtime, .version = "6"};

Status demangle(const char *symbol, char **name) {
    *name = NULL;
    if (strncmp(symbol, "_Z", 2) != 0) return STATUS_OK; /* or a kernel called f would be read as "float" */
    TRY(library_open(&library));
    *name = runtime.demangle(symbol, NULL, NULL, NULL);
    return STATUS_OK;
}
