/* Where an index sends an element: the arithmetic that both devices share. */
#pragma once

#include "kernels/portable.h"

enum { INDEX_THREADS = 256, INDEX_MAX_RANK = 8 };

/* Each index names one slot along a dimension of the table, and has one item, which is read from that slot
 * or goes to it. */
enum { INDEX_INDICES, INDEX_ITEMS, INDEX_TABLE, INDEX_OPERANDS };

typedef struct {
    int64_t size, strides[INDEX_OPERANDS]; /* in elements */
} IndexDim;

typedef struct {
    const void *indices;
    void *items, *table;
    uint64_t *first_bad; /* lowered to the row-major number of any index that is out of range */
    int64_t count;       /* of indices */
    int64_t slots, slot_stride;
    int32_t index_bytes, rank;
    bool index_is_signed;
    IndexDim dims[INDEX_MAX_RANK]; /* the outermost first; the table has a stride of 0 along its slots */
} IndexArgs;

typedef struct {
    int64_t item, slot; /* offsets in elements */
    bool in_range;
} IndexPlace;

/* The dtype is a run-time choice, so that the eight integer dtypes share each kernel. */
PORTABLE uint64_t index_load(const IndexArgs *args, int64_t at) {
    if (args->index_bytes == 8) return ((const uint64_t *)args->indices)[at];
    uint64_t bits = args->index_bytes == 4   ? ((const uint32_t *)args->indices)[at]
                    : args->index_bytes == 2 ? ((const uint16_t *)args->indices)[at]
                                             : ((const uint8_t *)args->indices)[at];
    bool is_negative = args->index_is_signed && bits >> (8 * args->index_bytes - 1);
    return is_negative ? 0 : bits;
}

/* The place of the index with row-major number `n`. */
PORTABLE IndexPlace index_place(const IndexArgs *args, int64_t n) {
    int64_t at[INDEX_OPERANDS] = {0};
    for (int d = args->rank - 1; d >= 0; d--) {
        int64_t outer = d > 0 ? n / args->dims[d].size : 0;
        for (int t = 0; t < INDEX_OPERANDS; t++)
            at[t] += (n - outer * args->dims[d].size) * args->dims[d].strides[t];
        n = outer;
    }
    uint64_t slot = index_load(args, at[INDEX_INDICES]) - 1;
    IndexPlace place = {at[INDEX_ITEMS], at[INDEX_TABLE], slot < (uint64_t)args->slots};
    if (place.in_range) place.slot += (int64_t)slot * args->slot_stride;
    return place;
}
