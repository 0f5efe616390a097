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

int64_t shape_count(Shape shape);
bool shape_equal(Shape a, Shape b);

/* NumPy's rule: align the last dimensions, and stretch sizes of 1. */
Status shape_broadcast(Shape a, Shape b, Shape *both);
