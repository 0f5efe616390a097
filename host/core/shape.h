/* Shapes. Dimensions count from 0 in C and from 1 in messages. */
#pragma once

#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 8 };

typedef struct {
    int rank;
    int64_t sizes[MAX_RANK];
} Shape;

/* Text that needs no buffer: shape_text(shape).text lasts to the end of the statement. */
typedef struct {
    char text[MAX_RANK * 21];
} ShapeText;

/* "3x4", or "scalar". */
ShapeText shape_text(Shape shape);

/* Refuses negative sizes and more than 2^59 elements (sizes of 0 aside), so that no product of sizes,
 * strides and element sizes overflows afterwards. Every tensor's shape has passed this. */
Status shape_check(Shape shape);

static inline int64_t shape_count(Shape shape) {
    int64_t count = 1;
    for (int d = 0; d < shape.rank; d++)
        count *= shape.sizes[d];
    return count;
}

static inline bool shape_equal(Shape a, Shape b) {
    bool equal = a.rank == b.rank;
    for (int d = 0; equal && d < a.rank; d++)
        equal = a.sizes[d] == b.sizes[d];
    return equal;
}

/* NumPy's rule: align the last dimensions, and stretch sizes of 1. */
Status shape_broadcast(Shape a, Shape b, Shape *both);
