#include "cpu/openblas.h"

#include "core/library.h"

#include <stdio.h>

OpenBlas openblas;

#define SYMBOL(name) LIBRARY_SYMBOL(OpenBlas, name)
static const LibrarySymbol symbols[] = {SYMBOL(openblas_get_config) SYMBOL(cblas_sgemm)
                                            SYMBOL(cblas_dgemm){0}};

static Library library = {
    .name = "openblas", .file = "libopenblas.so.0", .symbols = symbols, .table = &openblas};

Status openblas_open(void) {
    if (library.open) return STATUS_OK;
    TRY(library_open(&library));
    sscanf(openblas.openblas_get_config(), "OpenBLAS %63s", library.version);
    return STATUS_OK;
}
