#pragma once

#include "kernels/portable.h"

enum {
    SORT_DIGIT_BITS = 8,
    SORT_DIGITS = 1 << SORT_DIGIT_BITS,
    SORT_SHORT_THREADS = 256,
    SORT_SCAN_WARPS = 4, /* of a block of scan_counts */
};

/* One pass over contiguous rows of `length` elements. It writes rows of `kept`. */
typedef struct {
    const void *values;
    const void *indices; /* NULL in the first pass, where an element's index is its place in the row */
    void *sorted_values, *sorted_indices;
    int64_t rows, length, kept;
    bool descending;

    /* For rows of several tiles. */
    void *counts;  /* rows x SORT_DIGITS x tiles */
    void *totals;  /* rows x SORT_DIGITS */
    int64_t tiles; /* of a row */
    int32_t shift; /* the bits of a key that lie below this pass's digit */
} SortArgs;

enum { SELECT_THREADS = 256 };

/* The first `kept` of each contiguous row of `length`, in sorted order. */
typedef struct {
    const void *values;
    void *keys;             /* rows x chunks for lowest_keys, rows x (kept * chunk) for candidate_keys */
    const int64_t *leading; /* rows x kept: the numbers of the leading chunks, from 1 and rising */
    void *selected;
    int64_t *indices;
    int64_t rows, length, kept;
    int64_t chunk, chunks; /* the length of one, a multiple of 32; and how many a row has */
    bool descending;
} SelectArgs;
