#include "core/library.h"

#include "core/util.h"

#include <dlfcn.h>
#include <glob.h>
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

/* Looks in a toolkit, or in a Python installation or environment, where pip puts NVIDIA's packages. */
static void *load_under(const char *root, const char *folder, const char *file) {
    if (!root || !root[0] || strlen(root) >= PATH_MAX) return NULL;
    char escaped[2 * PATH_MAX], pattern[3 * PATH_MAX], *end = escaped;
    for (; *root; root++) {
        if (strchr("\\*?[{", *root)) *end++ = '\\';
        *end++ = *root;
    }
    *end = '\0';
    snprintf(pattern, sizeof pattern, "%s%s/{lib64,lib,lib/python3*/*-packages/nvidia/*/lib}/%s", escaped,
             folder, file);
    glob_t found = {0};
    void *handle = NULL;
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; !handle && i < found.gl_pathc; i++) {
        handle = dlopen(found.gl_pathv[i], RTLD_LAZY);
        if (!handle) status_record(STATUS_UNAVAILABLE, "%s", dlerror());
    }
    globfree(&found);
    return handle;
}

void *library_load(const char *file) {
    void *handle = dlopen(file, RTLD_LAZY);
    if (!handle) status_record(STATUS_UNAVAILABLE, "%s", dlerror());
    const char *places[][2] = {
        {getenv("CUDA_HOME"), ""}, {getenv("VIRTUAL_ENV"), ""}, {getenv("CONDA_PREFIX"), ""},
        {GPULUA_CUDA_ROOT, ""},    {"/usr/local", "/cuda"},     {getenv("HOME"), "/.local"},
        {"/usr/local", ""},
    };
    for (int i = 0; !handle && i < COUNT_OF(places); i++)
        handle = load_under(places[i][0], places[i][1], file);
    return handle;
}

bool library_path(const char *file, char path[PATH_MAX]) {
    void *handle = library_load(file);
    struct link_map *loaded = NULL;
    return handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) == 0 && realpath(loaded->l_name, path);
}

bool library_identify(const char *file, char *stamp, size_t size) {
    char path[PATH_MAX];
    struct stat status;
    if (!library_path(file, path) || stat(path, &status) != 0) return false;
    snprintf(stamp, size, "%s %lld", strrchr(path, '/') + 1, (long long)status.st_size);
    return true;
}

Status library_bind(const Library *library, const LibrarySymbol *symbols) {
    void *handle = library_load(library->file);
    if (!handle) return fail(STATUS_UNAVAILABLE, "%s is not available: %s", library->name, status_message());
    for (const LibrarySymbol *symbol = symbols; symbol->name; symbol++) {
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return fail(STATUS_UNAVAILABLE, "%s is too old: %s has no %s", library->name, library->file,
                        symbol->name);
        memcpy((char *)library->table + symbol->offset, &address, sizeof address);
    }
    return STATUS_OK;
}

Status library_open(Library *library) {
    if (library->open) return STATUS_OK;
    TRY(library_bind(library, library->symbols));
    library->open = true;
    if (opened_count < COUNT_OF(opened)) opened[opened_count++] = library;
    return STATUS_OK;
}

const Library *library_opened(int index) {
    return index < opened_count ? opened[index] : NULL;
}
