/* The ops along rows on the CPU: an element at a time, in f64 or in 64-bit integers that wrap. */
#include "ops/rows/problem.h"

#include <math.h>

typedef struct {
    char *data; /* NULL for a w or b that is absent */
    DType dtype;
    int64_t length, stride;
} Row;

static Row row_of(const Tensor *t, int64_t outer, int64_t inner) {
    int64_t offset = outer * t->strides[OUTER] + inner * t->strides[INNER];
    return (Row){(char *)tensor_data(t) + offset * dtype_size(t->dtype), t->dtype, t->shape.sizes[ALONG],
                 t->strides[ALONG]};
}

static Row vector_of(const Tensor *t) {
    return t->storage ? (Row){tensor_data(t), t->dtype, t->shape.sizes[0], t->strides[0]} : (Row){0};
}

static double get(Row row, int64_t i) {
    return element_get(row.dtype, row.data, i * row.stride);
}

static void set(Row row, int64_t i, double x) {
    element_set(row.dtype, row.data, i * row.stride, x);
}

static void softmax(Row out, Row x, RowsFunction function) {
    double top = -INFINITY, sum = 0;
    for (int64_t i = 0; i < x.length; i++)
        top = fmax(top, get(x, i));
    if (function == ROWS_LOGSUMEXP && isinf(top)) top = 0; /* so that the result is that infinity, not NaN */
    for (int64_t i = 0; i < x.length; i++)
        sum += exp(get(x, i) - top);
    double log_sum = log(sum);
    if (function == ROWS_LOGSUMEXP) {
        set(out, 0, top + log_sum);
        return;
    }
    for (int64_t i = 0; i < x.length; i++)
        set(out, i, function == ROWS_SOFTMAX ? exp(get(x, i) - top) / sum : get(x, i) - top - log_sum);
}

static void norm(Row out, Row x, const RowsProblem *problem) {
    double sum = 0, squares = 0;
    for (int64_t i = 0; problem->function == ROWS_LAYER_NORM && i < x.length; i++)
        sum += get(x, i);
    double mean = sum / (double)x.length;
    for (int64_t i = 0; i < x.length; i++) {
        double deviation = get(x, i) - mean;
        squares += deviation * deviation;
    }
    double scale = 1 / sqrt(squares / (double)x.length + problem->eps);
    Row w = vector_of(&problem->w), b = vector_of(&problem->b);
    for (int64_t i = 0; i < x.length; i++)
        set(out, i, (get(x, i) - mean) * scale * (w.data ? get(w, i) : 1) + (b.data ? get(b, i) : 0));
}

static void scan(Row out, Row x, bool adds) {
    int64_t size = dtype_size(x.dtype);
    Value total = {0};
    for (int64_t i = 0; i < x.length; i++) {
        Value next;
        values_load(&next, x.dtype, x.data + i * x.stride * size, 1, 1);
        if (i == 0)
            total = next;
        else if (dtype_is_float(x.dtype))
            total.f = adds ? total.f + next.f : total.f * next.f;
        else
            total.u = adds ? total.u + next.u : total.u * next.u;
        values_store(&total, out.dtype, out.data + i * out.stride * size, 1, 1);
    }
}

static void solve_row(Row out, Row x, const RowsProblem *problem) {
    switch (problem->function) {
    case ROWS_CUMSUM:
    case ROWS_CUMPROD: scan(out, x, problem->function == ROWS_CUMSUM); break;
    case ROWS_LAYER_NORM:
    case ROWS_RMS_NORM: norm(out, x, problem); break;
    default: softmax(out, x, problem->function);
    }
}

static Status run(Context *context, const void *description) {
    const RowsProblem *problem = description;
    for (int64_t outer = 0; outer < problem->x.shape.sizes[OUTER]; outer++)
        for (int64_t inner = 0; inner < problem->x.shape.sizes[INNER]; inner++)
            solve_row(row_of(&problem->out, outer, inner), row_of(&problem->x, outer, inner), problem);
    return STATUS_OK;
}

const Impl rows_reference = {.name = "reference", .devices = DEVICE_CPU, .run = run};
