/* What the implementations of op_sort are given. Private to this folder. */
#pragma once

#include "ops/sort/sort.h"

typedef struct {
    Tensor x;               /* contiguous, rows x length */
    Tensor values, indices; /* contiguous, rows x kept */
    int64_t rows, length, kept; /* none is 0 */
    bool descending;
} SortProblem;

extern const Impl sort_cpu, sort_cuda;
