/* Sorting on the CPU: each element's position breaks ties, which makes qsort stable. */
#include "ops/sort/problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t key;
    int64_t position;
} Entry;

/* An unsigned integer that is ordered as the element is. */
static uint64_t key_of(const void *element, DType dtype) {
    const uint64_t middle = (uint64_t)1 << 63;
    Value x;
    values_load(&x, dtype, element, 1, 1);
    if (!dtype_is_float(dtype)) return dtype_kind(dtype) == KIND_SIGNED ? x.u ^ middle : x.u;
    if (isnan(x.f)) return UINT64_MAX;
    uint64_t magnitude = x.u & ~middle;
    return x.f < 0 ? middle - magnitude : middle + magnitude;
}

static int compare(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static Status run(Context *context, const void *opaque) {
    const SortProblem *problem = opaque;
    DType dtype = problem->x.dtype;
    int64_t size = dtype_size(dtype);
    char *values = tensor_data(&problem->values), *indices = tensor_data(&problem->indices);
    void *memory;
    TRY(context_workspace(context, problem->length * (int64_t)sizeof(Entry), &memory));
    Entry *entries = memory;
    for (int64_t r = 0; r < problem->rows; r++) {
        const char *row = (const char *)tensor_data(&problem->x) + r * problem->length * size;
        for (int64_t i = 0; i < problem->length; i++) {
            uint64_t key = key_of(row + i * size, dtype);
            entries[i] = (Entry){problem->descending ? ~key : key, i};
        }
        qsort(entries, problem->length, sizeof *entries, compare);
        for (int64_t i = 0; i < problem->kept; i++, values += size, indices += sizeof(int64_t)) {
            memcpy(values, row + entries[i].position * size, size);
            values_store(&(Value){.i = entries[i].position + 1}, DTYPE_I64, indices, 1, 1);
        }
    }
    return STATUS_OK;
}

const Impl sort_cpu = {.name = "reference", .devices = DEVICE_CPU, .run = run};
