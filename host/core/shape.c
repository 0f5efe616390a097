#include "core/shape.h"

#include <inttypes.h>
#include <stdio.h>

ShapeText shape_text(Shape shape) {
    ShapeText out = {"scalar"};
    size_t used = 0;
    for (int d = 0; d < shape.rank; d++)
        used += snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64, d ? "x" : "", shape.sizes[d]);
    return out;
}

Status shape_check(Shape shape) {
    int64_t count = 1;
    for (int d = 0; d < shape.rank; d++) {
        int64_t size = shape.sizes[d];
        if (size < 0) return fail(STATUS_INVALID, "shape %s has a negative size", shape_text(shape).text);
        if (size > 0 && (__builtin_mul_overflow(count, size, &count) || count > (int64_t)1 << 59))
            return fail(STATUS_INVALID, "shape %s is too large: its size overflows", shape_text(shape).text);
    }
    return STATUS_OK;
}

Status shape_broadcast(Shape a, Shape b, Shape *both) {
    Shape longer = a.rank >= b.rank ? a : b, shorter = a.rank >= b.rank ? b : a;
    for (int d = 0; d < shorter.rank; d++) {
        int64_t *size = &longer.sizes[longer.rank - shorter.rank + d], other = shorter.sizes[d];
        if (*size == 1)
            *size = other;
        else if (other != 1 && other != *size)
            return fail(STATUS_INVALID, "shapes %s and %s do not broadcast", shape_text(a).text,
                        shape_text(b).text);
    }
    *both = longer;
    return shape_check(longer);
}
