/* The files that the build puts into the binary: scripts/gpu/init.lua as "gpu/init.lua",
 * kernels/gemm/naive.cu as "kernels/gemm/naive.cu", and so on. */
#pragma once

#include <stddef.h>

/* scripts/cmake/embedded_files.s.in lays out the same three words. */
typedef struct {
    const char *path;
    const char *data; /* followed by a NUL, which `size` does not count */
    size_t size;
} EmbeddedFile;

/* Every file, in a fixed order. The last entry has a NULL path. */
extern const EmbeddedFile embedded_files[];

/* The file with this path, or NULL. */
const EmbeddedFile *embedded_find(const char *path);
