#include "core/library.h"

#include "core/util.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifndef GPULUA_CUDA_ROOT
#define GPULUA_CUDA_ROOT NULL
#endif

static const Library *opened[16];
static int opened_count;

void *library_load(const char *file) {
    void *handle = dlopen(file, RTLD_LAZY);
    if (!handle) status_record(STATUS_UNAVAILABLE, "%s", dlerror());
    const char *roots[] = {getenv("CUDA_HOME"), GPULUA_CUDA_ROOT}, *folders[] = {"lib64", "lib"};
    for (int r = 0; r < COUNT_OF(roots); r++) {
        for (int f = 0; !handle && roots[r] && f < COUNT_OF(folders); f++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/%s/%s", roots[r], folders[f], file);
            handle = dlopen(path, RTLD_LAZY);
        }
    }
    return handle;
}

bool library_identify(const char *file, char *stamp, size_t size) {
    void *handle = library_load(file);
    struct link_map *loaded = NULL;
    char path[PATH_MAX];
    struct stat status;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) != 0 || !realpath(loaded->l_name, path) ||
        stat(path, &status) != 0)
        return false;
    snprintf(stamp, size, "%s %lld", strrchr(path, '/') + 1, (long long)status.st_size);
    return true;
}

Status library_open(Library *library) {
    if (library->open) return STATUS_OK;
    void *handle = library_load(library->file);
    if (!handle) return fail(STATUS_UNAVAILABLE, "%s is not available: %s", library->name, status_message());
    for (const LibrarySymbol *symbol = library->symbols; symbol->name; symbol++) {
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return fail(STATUS_UNAVAILABLE, "%s is too old: %s has no %s", library->name, library->file,
                        symbol->name);
        memcpy((char *)library->table + symbol->offset, &address, sizeof address);
    }
    library->open = true;
    if (opened_count < COUNT_OF(opened)) opened[opened_count++] = library;
    return STATUS_OK;
}

const Library *library_opened(int index) {
    return index < opened_count ? opened[index] : NULL;
}
