/* Reductions on the CPU: an element at a time, in f64 or in 64-bit integers that wrap. */
#include "kernels/reduce/squares.h"
#include "ops/reduce/problem.h"

#include <math.h>

/* The elements of one output. */
typedef struct {
    const char *data;
    DType dtype, total;
    int64_t length, step; /* the step is in bytes */
} Row;

static Value element(const Row *row, int64_t i) {
    Value x;
    values_load(&x, row->dtype, row->data + i * row->step, 1, 1);
    values_cast(&x, row->dtype, row->total, 1);
    return x;
}

static Value magnitude(Value x, DType total) {
    if (total == DTYPE_F64) return (Value){.f = fabs(x.f)};
    return total == DTYPE_I64 && x.i < 0 ? (Value){.u = 0 - x.u} : x;
}

/* Whether `a` displaces `b` as the highest, or the lowest, so far. The first NaN is never displaced. */
static bool displaces(Value a, Value b, DType total, bool highest) {
    if (total == DTYPE_F64) return !isnan(b.f) && (isnan(a.f) || (highest ? a.f > b.f : a.f < b.f));
    if (total == DTYPE_I64) return highest ? a.i > b.i : a.i < b.i;
    return highest ? a.u > b.u : a.u < b.u;
}

static Value extreme(const Row *row, ReduceFunction function) {
    Value best = function == REDUCE_AMAX ? (Value){0} : element(row, 0);
    int64_t where = 0;
    for (int64_t i = 0; i < row->length; i++) {
        Value x = function == REDUCE_AMAX ? magnitude(element(row, i), row->total) : element(row, i);
        if (!displaces(x, best, row->total, function != REDUCE_MIN && function != REDUCE_ARGMIN)) continue;
        best = x;
        where = i;
    }
    return reduce_gives_index(function) ? (Value){.i = where + 1} : best;
}

static Value sum(const Row *row, bool of_magnitudes) {
    Value total = {0};
    for (int64_t i = 0; i < row->length; i++) {
        Value x = of_magnitudes ? magnitude(element(row, i), row->total) : element(row, i);
        if (row->total == DTYPE_F64)
            total.f += x.f;
        else
            total.u += x.u;
    }
    return total;
}

static Value product(const Row *row) {
    Value total = row->total == DTYPE_F64 ? (Value){.f = 1} : (Value){.u = 1};
    for (int64_t i = 0; i < row->length; i++) {
        if (row->total == DTYPE_F64)
            total.f *= element(row, i).f;
        else
            total.u *= element(row, i).u;
    }
    return total;
}

static Squares squares_about(const Row *row, double center) {
    Squares total = squares_of(0);
    for (int64_t i = 0; i < row->length; i++)
        total = squares_add(total, squares_of(element(row, i).f - center));
    return total;
}

static Value reduce_row(const Row *row, const ReduceProblem *problem) {
    switch (problem->function) {
    case REDUCE_SUM: return sum(row, false);
    case REDUCE_NORM1: return sum(row, true);
    case REDUCE_PROD: return product(row);
    case REDUCE_MEAN: return (Value){.f = sum(row, false).f / problem->divisor};
    case REDUCE_NORM2: return (Value){.f = squares_root(squares_about(row, 0))};
    case REDUCE_VAR:
        return (Value){
            .f = squares_over(squares_about(row, sum(row, false).f / (double)row->length), problem->divisor)};
    default: return extreme(row, problem->function);
    }
}

static Status run(Context *context, const void *description) {
    const ReduceProblem *problem = description;
    const Tensor *x = &problem->x, *out = &problem->out;
    int64_t size = dtype_size(x->dtype), inner = x->shape.sizes[INNER];
    Row row = {NULL, x->dtype, reduce_total_dtype(problem->function, x->dtype), x->shape.sizes[ALONG],
               x->strides[ALONG] * size};
    for (int64_t n = 0; n < tensor_count(out); n++) {
        if (row.length > 0)
            row.data = (const char *)tensor_data(x) +
                       (n / inner * x->strides[OUTER] + n % inner * x->strides[INNER]) * size;
        Value result = reduce_row(&row, problem);
        values_store(&result, out->dtype, (char *)tensor_data(out) + n * dtype_size(out->dtype), 1, 1);
    }
    return STATUS_OK;
}

const Impl reduce_reference_cpu = {.name = "reference", .devices = DEVICE_CPU, .run = run};
