#include "core/library.h"

#include "core/util.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef GPULUA_CUDA_ROOT
#define GPULUA_CUDA_ROOT NULL
#endif

static const Library *opened[16];
static int opened_count;

static Status find(const Library *library, void **handle) {
    *handle = dlopen(library->file, RTLD_LAZY);
    if (*handle) return STATUS_OK;
    Status missing = fail(STATUS_UNAVAILABLE, "%s is not available: %s", library->name, dlerror());

    const char *roots[] = {getenv("CUDA_HOME"), GPULUA_CUDA_ROOT}, *folders[] = {"lib64", "lib"};
    for (int r = 0; r < COUNT_OF(roots); r++) {
        for (int f = 0; roots[r] && f < COUNT_OF(folders); f++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/%s/%s", roots[r], folders[f], library->file);
            *handle = dlopen(path, RTLD_LAZY);
            if (*handle) return STATUS_OK;
        }
    }
    return missing;
}

Status library_open(Library *library) {
    if (library->open) return STATUS_OK;
    void *handle = NULL;
    TRY(find(library, &handle));
    for (const LibrarySymbol *symbol = library->symbols; symbol->name; symbol++) {
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return fail(STATUS_UNAVAILABLE, "%s is too old: %s has no %s", library->name, library->file, symbol->name);
        memcpy((char *)library->table + symbol->offset, &address, sizeof address);
    }
    library->open = true;
    if (opened_count < COUNT_OF(opened)) opened[opened_count++] = library;
    return STATUS_OK;
}

const Library *library_opened(int index) {
    return index < opened_count ? opened[index] : NULL;
}
