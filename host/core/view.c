#include "core/view.h"

void view_narrow(Tensor *tensor, int dim, int64_t first, int64_t length) {
    tensor->shape.sizes[dim] = length;
    if (tensor_count(tensor) > 0) tensor->offset += first * tensor->strides[dim];
}

static void move_dim(Tensor *tensor, int to, int from) {
    tensor->shape.sizes[to] = tensor->shape.sizes[from];
    tensor->strides[to] = tensor->strides[from];
}

static void remove_dim(Tensor *tensor, int dim) {
    tensor->shape.rank--;
    for (int d = dim; d < tensor->shape.rank; d++)
        move_dim(tensor, d, d + 1);
}

void view_select(Tensor *tensor, int dim, int64_t index) {
    view_narrow(tensor, dim, index, 1);
    remove_dim(tensor, dim);
}

void view_insert(Tensor *tensor, int dim) {
    for (int d = tensor->shape.rank; d > dim; d--)
        move_dim(tensor, d, d - 1);
    tensor->shape.rank++;
    tensor->shape.sizes[dim] = 1;
    tensor->strides[dim] = 1;
}

void view_transpose(Tensor *tensor, int a, int b) {
    int64_t size = tensor->shape.sizes[a], stride = tensor->strides[a];
    move_dim(tensor, a, b);
    tensor->shape.sizes[b] = size;
    tensor->strides[b] = stride;
}

void view_permute(Tensor *tensor, const int *dims) {
    Tensor source = *tensor;
    for (int d = 0; d < source.shape.rank; d++) {
        tensor->shape.sizes[d] = source.shape.sizes[dims[d]];
        tensor->strides[d] = source.strides[dims[d]];
    }
}

void view_unfold(Tensor *tensor, int dim, int64_t size, int64_t step) {
    int last = tensor->shape.rank++;
    tensor->shape.sizes[last] = size;
    tensor->strides[last] = tensor->strides[dim];
    tensor->shape.sizes[dim] = (tensor->shape.sizes[dim] - size) / step + 1;
    if (tensor->shape.sizes[dim] > 1) tensor->strides[dim] *= step;
}

Status view_expand(Tensor *tensor, Shape shape) {
    if (shape_equal(tensor->shape, shape)) return STATUS_OK;
    TRY(shape_check(shape));
    Tensor expanded = {tensor->storage, tensor->dtype, shape, {0}, tensor->offset};
    int added = shape.rank - tensor->shape.rank;
    for (int d = 0; d < tensor->shape.rank; d++) {
        int64_t size = tensor->shape.sizes[d];
        if (added < 0 || (size != 1 && size != shape.sizes[added + d]))
            return fail(STATUS_INVALID, "shape %s does not broadcast to %s", shape_text(tensor->shape).text,
                        shape_text(shape).text);
        if (size == shape.sizes[added + d]) expanded.strides[added + d] = tensor->strides[d];
    }
    *tensor = expanded;
    return STATUS_OK;
}

/* Whether dimension `dim` steps over exactly the whole of the next one. */
static bool joins_next(const Tensor *tensor, int dim) {
    return tensor->strides[dim] == tensor->strides[dim + 1] * tensor->shape.sizes[dim + 1];
}

/* Drops sizes of 1, and joins neighbours that all the tensors step through evenly. */
void views_compact(Tensor *const *tensors, int count) {
    const Shape *shape = &tensors[0]->shape;
    for (int d = shape->rank - 1; d >= 0; d--) {
        bool join = d + 1 < shape->rank, drop = shape->sizes[d] == 1;
        for (int t = 0; join && t < count; t++)
            join = joins_next(tensors[t], d);
        for (int t = 0; (drop || join) && t < count; t++) {
            if (join) tensors[t]->shape.sizes[d + 1] *= tensors[t]->shape.sizes[d];
            remove_dim(tensors[t], d);
        }
    }
    if (shape->rank == 0)
        for (int t = 0; t < count; t++)
            view_insert(tensors[t], 0);
}

bool view_reshape(Tensor *tensor, Shape shape) {
    Tensor runs = *tensor, result = tensor_layout(shape, tensor->dtype);
    if (!tensor_is_contiguous(tensor)) {
        /* Each new dimension must lie inside one evenly strided run of the old ones. */
        views_compact((Tensor *[]){&runs}, 1);
        int run = runs.shape.rank - 1;
        for (int d = shape.rank - 1; d >= 0 && run >= 0; d--) {
            if (runs.shape.sizes[run] % shape.sizes[d] != 0) return false;
            result.strides[d] = runs.strides[run];
            runs.strides[run] *= shape.sizes[d];
            runs.shape.sizes[run] /= shape.sizes[d];
            if (runs.shape.sizes[run] == 1) run--;
        }
    }
    result.storage = tensor->storage;
    result.offset = tensor->offset;
    *tensor = result;
    return true;
}

/* The commonest case, by a short cut. */
static bool flatten_contiguous(Tensor *const *tensors, int count) {
    for (int t = 0; t < count; t++)
        if (!tensor_is_contiguous(tensors[t])) return false;
    int64_t elements = tensor_count(tensors[0]);
    for (int t = 0; t < count; t++) {
        tensors[t]->shape.rank = 1;
        tensors[t]->shape.sizes[0] = elements;
        tensors[t]->strides[0] = 1;
    }
    return true;
}

void views_simplify(Tensor *const *tensors, int count) {
    const Tensor *first = tensors[0];
    if (flatten_contiguous(tensors, count)) return;
    for (int sorted = 1; sorted < first->shape.rank; sorted++)
        for (int d = sorted; d > 0 && first->strides[d - 1] < first->strides[d]; d--)
            for (int t = 0; t < count; t++)
                view_transpose(tensors[t], d - 1, d);
    views_compact(tensors, count);
}

int64_t view_offset_of(const Tensor *tensor, int64_t index) {
    int64_t offset = 0;
    for (int d = tensor->shape.rank - 1; d >= 0; d--) {
        offset += index % tensor->shape.sizes[d] * tensor->strides[d];
        index /= tensor->shape.sizes[d];
    }
    return offset;
}
