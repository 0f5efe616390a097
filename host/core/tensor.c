#include "core/tensor.h"

#include "core/util.h"

Tensor tensor_layout(Shape shape, DType dtype) {
    Tensor tensor = {.dtype = dtype, .shape = shape};
    int64_t stride = 1;
    for (int d = shape.rank - 1; d >= 0; d--) {
        tensor.strides[d] = stride;
        stride *= max_i64(shape.sizes[d], 1);
    }
    return tensor;
}

Status tensor_create(Tensor *tensor, Shape shape, DType dtype, Device *device) {
    tensor->storage = NULL;
    TRY(shape_check(shape));
    *tensor = tensor_layout(shape, dtype);
    TRY(storage_create(device, shape_count(shape) * dtype_size(dtype), &tensor->storage));
    tensor->storage->dtype = dtype;
    return STATUS_OK;
}

Tensor tensor_of_storage(Storage *storage) {
    return (Tensor){storage, storage->dtype, {1, {storage->bytes / dtype_size(storage->dtype)}}, {1}, 0};
}

void tensor_retain(const Tensor *tensor) {
    storage_retain(tensor->storage);
}

void tensor_release(Tensor *tensor) {
    storage_release(tensor->storage);
    tensor->storage = NULL;
}

bool tensor_is_contiguous(const Tensor *tensor) {
    int64_t stride = 1;
    for (int d = tensor->shape.rank - 1; d >= 0; d--) {
        if (tensor->shape.sizes[d] != 1 && tensor->strides[d] != stride) return tensor_count(tensor) == 0;
        stride *= tensor->shape.sizes[d];
    }
    return true;
}

int64_t tensor_packet_width(const Tensor *tensor, int dim, int64_t limit) {
    if (tensor->strides[dim] != 1) return 1;
    uint64_t multiples =
        (uintptr_t)tensor_data(tensor) / dtype_size(tensor->dtype) | tensor->shape.sizes[dim] | limit;
    for (int d = 0; d < tensor->shape.rank; d++)
        if (d != dim && tensor->shape.sizes[d] > 1) multiples |= tensor->strides[d];
    return (int64_t)(multiples & -multiples);
}

/* Bytes from the first element to the end of the last, leaving out strides that are multiples of `period`. */
static int64_t reach(const Tensor *tensor, int64_t period) {
    int64_t size = dtype_size(tensor->dtype), bytes = size;
    for (int d = 0; d < tensor->shape.rank; d++) {
        int64_t stride = tensor->strides[d] * size;
        if (stride % period != 0) bytes += (tensor->shape.sizes[d] - 1) * stride;
    }
    return bytes;
}

/* Views that interleave are still apart if, modulo one of a's strides, they lie in different ranges. */
static bool apart_modulo_a_stride(const Tensor *a, const Tensor *b, int64_t distance) {
    for (int d = 0; d < a->shape.rank; d++) {
        int64_t period = a->strides[d] * dtype_size(a->dtype);
        if (period == 0) continue;
        int64_t start = (distance % period + period) % period;
        if (start >= reach(a, period) && start + reach(b, period) <= period) return true;
    }
    return false;
}

static const Storage *memory_of(const Tensor *tensor) {
    return tensor->storage->alias_of ? tensor->storage->alias_of : tensor->storage;
}

bool tensors_overlap(const Tensor *a, const Tensor *b) {
    if (memory_of(a) != memory_of(b) || tensor_count(a) == 0 || tensor_count(b) == 0) return false;
    int64_t distance = b->offset * dtype_size(b->dtype) - a->offset * dtype_size(a->dtype);
    if (distance >= reach(a, INT64_MAX) || -distance >= reach(b, INT64_MAX)) return false;
    return !apart_modulo_a_stride(a, b, distance) && !apart_modulo_a_stride(b, a, -distance);
}

/* Whether dimension `dim` steps past all that the dimensions with smaller strides span. */
static bool steps_clear(const Tensor *tensor, int dim) {
    int64_t span = 0;
    for (int d = 0; d < tensor->shape.rank; d++)
        if (d != dim && tensor->strides[d] <= tensor->strides[dim])
            span += (tensor->shape.sizes[d] - 1) * tensor->strides[d];
    return tensor->strides[dim] > span;
}

bool tensor_repeats_elements(const Tensor *tensor) {
    for (int d = 0; d < tensor->shape.rank; d++)
        if (tensor->shape.sizes[d] > 1 && !steps_clear(tensor, d)) return tensor_count(tensor) > 0;
    return false;
}
