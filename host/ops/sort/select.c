/* A few elements of long rows on a GPU: see kernels/sort/select.cu. */
#include "core/util.h"
#include "kernels/sort/args.h"
#include "ops/launch.h"
#include "ops/sort/problem.h"

#include <math.h>

enum {
    LEAST_PER_KEPT = 128, /* of a row's elements; with fewer, the candidates are much of the row */
};

static Status supports(const void *opaque, const int *params, const DeviceInfo *device) {
    const SortProblem *problem = opaque;
    if (problem->length > SORT_LONGEST_WHOLE_ROW && problem->length / problem->kept >= LEAST_PER_KEPT)
        return STATUS_OK;
    return fail(STATUS_UNSUPPORTED, "selection pays only for a few elements of a long row");
}

static Status launch_threads(Context *context, const char *kernel, DType dtype, const SelectArgs *args,
                             int64_t threads_a_row) {
    Geometry geometry = {.grid = {ceil_div(args->rows * threads_a_row, SELECT_THREADS)},
                         .block = {SELECT_THREADS}};
    return launch(context, "sort/select.cu", geometry, args, "%s<%s>", kernel, dtype_name(dtype));
}

static Status run(Context *context, const void *opaque) {
    const SortProblem *problem = opaque;
    DType dtype = problem->x.dtype, key = dtype_bits(dtype);
    int64_t rows = problem->rows, kept = problem->kept;
    int64_t chunk = round_up((int64_t)sqrt((double)problem->length / (double)kept), WARP_SIZE);
    int64_t chunks = ceil_div(problem->length, chunk);
    Shape results = problem->indices.shape;
    Tensor lowest, candidates, sorted_keys, ranked, leading, indices = problem->indices;
    TRY(context_tensor(context, (Shape){2, {rows, chunks}}, key, &lowest));
    TRY(context_tensor(context, (Shape){2, {rows, kept * chunk}}, key, &candidates));
    TRY(context_tensor(context, results, key, &sorted_keys));
    TRY(context_tensor(context, results, DTYPE_I64, &ranked));
    TRY(context_tensor(context, results, DTYPE_I64, &leading));

    SelectArgs args = {.values = tensor_data(&problem->x),
                       .keys = tensor_data(&lowest),
                       .leading = tensor_data(&leading),
                       .selected = tensor_data(&problem->values),
                       .indices = tensor_data(&indices),
                       .rows = rows,
                       .length = problem->length,
                       .kept = kept,
                       .chunk = chunk,
                       .chunks = chunks,
                       .descending = problem->descending};
    TRY(launch_threads(context, "lowest_keys", dtype, &args, chunks * WARP_SIZE));
    TRY(op_sort(&sorted_keys, &ranked, &lowest, 1, false));
    TRY(op_sort(&leading, &indices, &ranked, 1, false)); /* the row's order, which keeps ties stable */
    args.keys = tensor_data(&candidates);
    TRY(launch_threads(context, "candidate_keys", dtype, &args, kept * chunk));
    TRY(op_sort(&sorted_keys, &indices, &candidates, 1, false));
    return launch_threads(context, "finish_selection", dtype, &args, kept);
}

const Impl sort_select = {.name = "select", .devices = DEVICE_CUDA, .supports = supports, .run = run};
