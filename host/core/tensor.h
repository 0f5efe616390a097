/* A tensor is a strided view of a storage. Copying the struct borrows the storage;
 * only tensor_create and tensor_retain give a reference, which tensor_release returns. */
#pragma once

#include "core/dtype.h"
#include "core/shape.h"
#include "core/storage.h"

typedef struct {
    Storage *storage;
    DType dtype;
    Shape shape;
    int64_t strides[MAX_RANK]; /* in elements, never negative */
    int64_t offset;            /* in elements */
} Tensor;

/* A row-major tensor with no storage yet, for a shape that has passed shape_check. */
Tensor tensor_layout(Shape shape, DType dtype);

/* Row-major, with undefined contents. After a failure the tensor may still be released. */
Status tensor_create(Tensor *tensor, Shape shape, DType dtype, Device *device);

/* All of a storage as one vector, which borrows it. */
Tensor tensor_of_storage(Storage *storage);

void tensor_retain(const Tensor *tensor);
void tensor_release(Tensor *tensor); /* repeatable, and harmless on a zeroed struct */

static inline Device *tensor_device(const Tensor *tensor) {
    return tensor->storage->device;
}

/* The first element, in the device's address space. */
static inline void *tensor_data(const Tensor *tensor) {
    return tensor->storage->data ? tensor->storage->data + tensor->offset * dtype_size(tensor->dtype) : NULL;
}

static inline int64_t tensor_count(const Tensor *tensor) {
    return shape_count(tensor->shape);
}

bool tensor_is_contiguous(const Tensor *tensor);

/* The widest aligned packets that tile the tensor along `dim`: a power of two that divides `limit`. */
int64_t tensor_packet_width(const Tensor *tensor, int dim, int64_t limit);

/* Whether two tensors may share an element. Never wrongly false; exact for blocks of one array,
 * such as two column ranges of a matrix. */
bool tensors_overlap(const Tensor *a, const Tensor *b);

/* Whether two indices may name one element, as in an expanded or unfolded tensor. That cannot be written. */
bool tensor_repeats_elements(const Tensor *tensor);
