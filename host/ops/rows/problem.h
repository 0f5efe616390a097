/* What the implementations of op_rows are given. Private to this folder. */
#pragma once

#include "ops/rows/rows.h"

enum { OUTER, INNER, ALONG }; /* the dimensions of x and out */

typedef struct {
    RowsFunction function;
    Tensor x,
        out;     /* of one dtype and one shape, not empty; for logsumexp, out's stride along the rows is 0 */
    Tensor w, b; /* vectors of that dtype; without storage if absent */
    double eps;
} RowsProblem;

extern const Impl rows_tuned, rows_reference;
