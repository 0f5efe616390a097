/* The argument checks of the indexing ops, and the report of an index that is out of range. */
#include "core/view.h"
#include "ops/index/problem.h"
#include "ops/map/copy.h"
#include "ops/map/map.h"

#include <inttypes.h>
#include <stdio.h>

enum { NO_DIM = -1 };

Status index_of_slices(Tensor *index, const Tensor *x, int dim) {
    if (index->shape.rank > 1)
        return fail(STATUS_INVALID, "the index must be a vector, got %s", shape_text(index->shape).text);
    Tensor spread = *index;
    spread.shape = x->shape;
    spread.shape.sizes[dim] = tensor_count(index);
    TRY(shape_check(spread.shape));
    for (int d = 0; d < x->shape.rank; d++)
        spread.strides[d] = d == dim && index->shape.rank == 1 ? index->strides[0] : 0;
    *index = spread;
    return STATUS_OK;
}

static Status check_indices(Device *device, const Tensor *index, const char *name) {
    TRY(op_input(device, index, name));
    DTypeKind kind = dtype_kind(index->dtype);
    if (kind == KIND_SIGNED || kind == KIND_UNSIGNED) return STATUS_OK;
    return fail(STATUS_INVALID, "%s must hold integers, got %s: cast it with :to(\"i64\")", name,
                dtype_name(index->dtype));
}

/* The index may be smaller than `other` in any dimension, and larger only in `free_dim`. */
static Status check_fits(const Tensor *index, const Tensor *other, const char *name, int free_dim) {
    if (index->shape.rank != other->shape.rank)
        return fail(STATUS_INVALID, "the index is %s and %s is %s: they must have as many dimensions",
                    shape_text(index->shape).text, name, shape_text(other->shape).text);
    for (int d = 0; d < index->shape.rank; d++)
        if (d != free_dim && index->shape.sizes[d] > other->shape.sizes[d])
            return fail(STATUS_INVALID, "the index is %s and %s is %s: the index is larger in dimension %d",
                        shape_text(index->shape).text, name, shape_text(other->shape).text, d + 1);
    return STATUS_OK;
}

/* The element with row-major number `n`, once the device has written it. */
static Status read_element(Tensor tensor, int64_t n, Value *value) {
    Tensor fetched;
    tensor.offset += view_offset_of(&tensor, n);
    tensor.shape.rank = 0;
    Status status = op_fetch(&tensor, &fetched);
    if (status == STATUS_OK) values_load(value, fetched.dtype, tensor_data(&fetched), 1, 1);
    tensor_release(&fetched);
    return status;
}

static Status check_range(const IndexProblem *problem, int dim) {
    const Tensor *indices = &problem->operands[INDEX_INDICES];
    Value first_bad, index;
    if (tensor_device(indices)->recording || tensor_device(indices)->described) return STATUS_OK;
    TRY(read_element(problem->first_bad, 0, &first_bad));
    if (first_bad.u == UINT64_MAX) return STATUS_OK;
    TRY(read_element(*indices, first_bad.i, &index));

    bool negative = dtype_kind(indices->dtype) == KIND_SIGNED && index.i < 0;
    char range[64];
    if (problem->function == INDEX_BINCOUNT)
        snprintf(range, sizeof range, "%" PRId64 " bins", problem->slots);
    else
        snprintf(range, sizeof range, "dimension %d, of size %" PRId64, dim + 1, problem->slots);
    return fail(STATUS_INVALID, "index %s%" PRIu64 " is out of range for %s%s", negative ? "-" : "",
                negative ? 0 - index.u : index.u, range, index.u == 0 ? " (indices start at 1)" : "");
}

/* `items` and `table` are at least as large as the index, but for the table's dimension `dim`. */
static Status run(IndexFunction function, const Tensor *index, const Tensor *items, const Tensor *table,
                  int dim) {
    if (tensor_count(index) == 0) return STATUS_OK;
    Device *device = tensor_device(index);
    IndexProblem problem = {.function = function,
                            .operands = {*index, *items, *table},
                            .slots = table->shape.sizes[dim],
                            .slot_stride = table->strides[dim]};
    Tensor *views = problem.operands;
    views[INDEX_ITEMS].shape = views[INDEX_TABLE].shape = index->shape;
    views[INDEX_TABLE].strides[dim] = 0;
    views_compact((Tensor *[]){&views[0], &views[1], &views[2]}, INDEX_OPERANDS);

    Status status = tensor_create(&problem.first_bad, (Shape){0}, DTYPE_U64, device);
    if (status == STATUS_OK) status = op_fill(&problem.first_bad, (Value){.u = UINT64_MAX});
    if (status == STATUS_OK) status = op_run(&index_op, NULL, device, &problem);
    if (status == STATUS_OK) status = check_range(&problem, dim);
    tensor_release(&problem.first_bad);
    return status;
}

Status op_gather(const Tensor *out, const Tensor *x, int dim, const Tensor *index) {
    Device *device = tensor_device(x);
    TRY(op_input(device, x, "the tensor"));
    TRY(check_indices(device, index, "the index"));
    TRY(op_output(device, out, "out"));
    TRY(check_fits(index, x, "the tensor", dim));
    return run(INDEX_GATHER, index, out, x, dim);
}

/* A narrow float would be rounded at every addition, and a GPU has no atomics for narrow integers. */
static Status add_in_32_bits(const Tensor *out, const Tensor *x, int dim, const Tensor *index,
                             const Tensor *source) {
    Tensor sums;
    Status status =
        tensor_create(&sums, x->shape, dtype_is_float(x->dtype) ? DTYPE_F32 : DTYPE_U32, tensor_device(x));
    if (status == STATUS_OK) status = op_copy(&sums, x);
    if (status == STATUS_OK) status = run(INDEX_SCATTER_ADD, index, source, &sums, dim);
    if (status == STATUS_OK) status = op_copy(out, &sums);
    tensor_release(&sums);
    return status;
}

Status op_scatter(const Tensor *out, const Tensor *x, int dim, const Tensor *index, const Tensor *source,
                  bool add) {
    Device *device = tensor_device(x);
    TRY(op_input(device, x, "the tensor"));
    TRY(check_indices(device, index, "the index"));
    TRY(op_input(device, source, "src"));
    TRY(check_fits(index, x, "the tensor", dim));
    TRY(check_fits(index, source, "src", NO_DIM));
    if (source->dtype != x->dtype)
        return fail(STATUS_INVALID, "the tensor is %s and src is %s: cast one with :to", dtype_name(x->dtype),
                    dtype_name(source->dtype));
    if (add && dtype_size(x->dtype) < 4) return add_in_32_bits(out, x, dim, index, source);
    TRY(op_copy(out, x));
    return run(add ? INDEX_SCATTER_ADD : INDEX_SCATTER, index, source, out, dim);
}

Status op_bincount(const Tensor *out, const Tensor *index) {
    Device *device = tensor_device(index);
    TRY(check_indices(device, index, "the tensor"));
    TRY(op_fill(out, (Value){0}));
    /* Every index has the same item, a one, and the same row of bins. */
    Tensor one, indices = *index, bins = {.storage = out->storage, .dtype = out->dtype, .shape = out->shape};
    bins.strides[0] = 1;
    if (indices.shape.rank == 0) view_insert(&indices, 0);
    Status status = tensor_create(&one, (Shape){0}, DTYPE_I64, device);
    if (status == STATUS_OK) status = op_fill(&one, (Value){.i = 1});
    if (status == STATUS_OK) status = run(INDEX_BINCOUNT, &indices, &one, &bins, 0);
    tensor_release(&one);
    return status;
}
