#include "ops/blas.h"

#include "core/util.h"

#include <inttypes.h>
#include <limits.h>

/* The leading dimension if the matrix is stored in contiguous lines along `inner`, or else 0. */
static int64_t leading_along(const Tensor *tensor, int outer, int inner) {
    int64_t lines = tensor->shape.sizes[outer], length = max_i64(tensor->shape.sizes[inner], 1);
    if (length > 1 && tensor->strides[inner] != 1) return 0;
    if (lines <= 1) return length;
    return tensor->strides[outer] >= length ? tensor->strides[outer] : 0;
}

Status blas_layout(const Tensor *tensor, const char *name, BlasLayout *layout) {
    int row = tensor->shape.rank - 2, column = row + 1;
    int64_t by_rows = leading_along(tensor, row, column);
    int64_t leading = by_rows ? by_rows : leading_along(tensor, column, row);
    if (!leading)
        return fail(STATUS_UNSUPPORTED,
                    "BLAS needs contiguous rows or columns that do not overlap, and %s has strides %" PRId64
                    " and %" PRId64,
                    name, tensor->strides[row], tensor->strides[column]);
    if (max_i64(leading, max_i64(tensor->shape.sizes[row], tensor->shape.sizes[column])) > INT_MAX)
        return fail(STATUS_UNSUPPORTED, "BLAS needs sizes and strides below 2^31, and %s has larger ones",
                    name);
    *layout = (BlasLayout){.by_columns = !by_rows, .leading = (int)leading};
    return STATUS_OK;
}
