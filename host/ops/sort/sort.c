/* Brings any sort to one of contiguous rows. */
#include "core/view.h"
#include "ops/map/copy.h"
#include "ops/sort/problem.h"

static const Op sort_op = {.name = "sort",
                           .impls = (const Impl *const[]){&sort_select, &sort_cuda, &sort_cpu, NULL},
                           .problem_size = sizeof(SortProblem)};

static Tensor with_dim_last(const Tensor *tensor, int dim) {
    Tensor view = *tensor;
    for (int d = dim; d + 1 < view.shape.rank; d++)
        view_transpose(&view, d, d + 1);
    return view;
}

/* Contiguous memory for an output: its own if it can be. The caller releases it, after a failure too. */
static Status stage(const Tensor *out, Tensor *staged) {
    if (tensor_is_contiguous(out)) {
        *staged = *out;
        tensor_retain(staged);
    } else {
        TRY(tensor_create(staged, out->shape, out->dtype, tensor_device(out)));
    }
    return op_output(tensor_device(out), staged, "out");
}

static Status unstage(const Tensor *out, const Tensor *staged) {
    return staged->storage == out->storage ? STATUS_OK : op_copy(out, staged);
}

/* Leaves the problem's tensors for the caller to release. */
static Status sort_rows(SortProblem *problem, const Tensor *values, const Tensor *indices, const Tensor *x) {
    Device *device = tensor_device(x);
    TRY(op_contiguous(x, x->dtype, device, &problem->x));
    TRY(stage(values, &problem->values));
    TRY(stage(indices, &problem->indices));
    SortProblem flat = *problem;
    view_reshape(&flat.x, (Shape){2, {flat.rows, flat.length}});
    view_reshape(&flat.values, (Shape){2, {flat.rows, flat.kept}});
    view_reshape(&flat.indices, flat.values.shape);
    TRY(op_run(&sort_op, NULL, device, &flat));
    TRY(unstage(values, &problem->values));
    return unstage(indices, &problem->indices);
}

Status op_sort(const Tensor *values, const Tensor *indices, const Tensor *x, int dim, bool descending) {
    TRY(op_input(tensor_device(x), x, "the tensor"));
    if (tensor_count(values) == 0) return STATUS_OK;
    SortProblem problem = {.rows = tensor_count(x) / x->shape.sizes[dim],
                           .length = x->shape.sizes[dim],
                           .kept = values->shape.sizes[dim],
                           .descending = descending};
    Tensor rows[] = {with_dim_last(values, dim), with_dim_last(indices, dim), with_dim_last(x, dim)};
    Status status = sort_rows(&problem, &rows[0], &rows[1], &rows[2]);
    tensor_release(&problem.x);
    tensor_release(&problem.values);
    tensor_release(&problem.indices);
    return status;
}
