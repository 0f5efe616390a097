#include "ops/precision.h"

#include <stddef.h>

const char *const precision_names[] = {"ieee", "split", "tf32", NULL};

Status precision_check(Precision precision, DType dtype) {
    if (precision == PRECISION_IEEE || dtype == DTYPE_F32) return STATUS_OK;
    return fail(STATUS_INVALID, "precision \"%s\" needs f32 operands, got %s", precision_names[precision],
                dtype_name(dtype));
}
