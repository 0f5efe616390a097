/* What the implementations of op_sort are given. Private to this folder. */
#pragma once

#include "ops/sort/sort.h"

enum { SORT_LONGEST_WHOLE_ROW = 4096 }; /* on a GPU, one launch sorts rows up to this length */

/* The tensors are contiguous matrices. */
typedef struct {
    Tensor x;                   /* rows x length */
    Tensor values, indices;     /* rows x kept */
    int64_t rows, length, kept; /* none is 0 */
    bool descending;
} SortProblem;

extern const Impl sort_cpu, sort_cuda, sort_select;
