/* Elementwise work on the CPU, a short run of a row at a time: widen the inputs, compute, narrow.
 * A double holds more than twice an f32's digits, so its sums, products, quotients and roots round to the
 * very f32, f16 or bf16 that narrow arithmetic gives. */
#include "core/util.h"
#include "core/view.h"
#include "kernels/map/arithmetic.h"
#include "ops/map/problem.h"

#include <string.h>

enum { RUN = 256 };

/* The inputs' values. The result replaces those of the first. */
typedef struct {
    Value a[RUN], b[RUN], c[RUN];
    int64_t count;
} Run;

/* Sets each a's `field` to an expression of `a`, `b` and `c`, and leaves the switch. */
#define EACH(field, expression)                                                    \
    for (int64_t n = 0; n < run->count; n++) {                                     \
        __attribute__((unused)) Value a = run->a[n], b = run->b[n], c = run->c[n]; \
        run->a[n].field = (expression);                                            \
    }                                                                              \
    break

static double minimum(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

static double maximum(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

static void compute_floats(MapFunction function, Run *run) {
    switch (function) {
    case MAP_NEG: EACH(f, -a.f);
    case MAP_ABS: EACH(f, fabs(a.f));
    case MAP_EXP: EACH(f, exp(a.f));
    case MAP_LOG: EACH(f, log(a.f));
    case MAP_SQRT: EACH(f, sqrt(a.f));
    case MAP_TANH: EACH(f, tanh(a.f));
    case MAP_ISNAN: EACH(u, isnan(a.f) != 0);
    case MAP_ISFINITE: EACH(u, isfinite(a.f) != 0);
    case MAP_ADD: EACH(f, a.f + b.f);
    case MAP_SUB: EACH(f, a.f - b.f);
    case MAP_MUL: EACH(f, a.f * b.f);
    case MAP_DIV: EACH(f, a.f / b.f);
    case MAP_FLOOR_DIV: EACH(f, floor(a.f / b.f));
    case MAP_MOD: EACH(f, floor_mod_float(a.f, b.f));
    case MAP_POW: EACH(f, b.f == 2 ? a.f * a.f : pow(a.f, b.f));
    case MAP_MINIMUM: EACH(f, minimum(a.f, b.f));
    case MAP_MAXIMUM: EACH(f, maximum(a.f, b.f));
    case MAP_EQ: EACH(u, a.f == b.f);
    case MAP_NE: EACH(u, a.f != b.f);
    case MAP_LT: EACH(u, a.f < b.f);
    case MAP_LE: EACH(u, a.f <= b.f);
    case MAP_GT: EACH(u, a.f > b.f);
    case MAP_GE: EACH(u, a.f >= b.f);
    case MAP_CLAMP: EACH(f, minimum(maximum(a.f, b.f), c.f));
    case MAP_WHERE: EACH(f, a.f != 0 ? b.f : c.f);
    default: break;
    }
}

static bool below(Value a, Value b, bool is_signed) {
    return is_signed ? a.i < b.i : a.u < b.u;
}

static Value lower(Value a, Value b, bool is_signed) {
    return below(a, b, is_signed) ? a : b;
}

static Value higher(Value a, Value b, bool is_signed) {
    return below(a, b, is_signed) ? b : a;
}

/* In 64 bits, wrapping; storing the result wraps it to its own size. */
static void compute_integers(MapFunction function, Run *run, bool is_signed) {
    switch (function) {
    case MAP_NEG: EACH(u, 0 - a.u);
    case MAP_ABS: EACH(u, is_signed && a.i < 0 ? 0 - a.u : a.u);
    case MAP_ISNAN: EACH(u, false);
    case MAP_ISFINITE: EACH(u, true);
    case MAP_ADD: EACH(u, a.u + b.u);
    case MAP_SUB: EACH(u, a.u - b.u);
    case MAP_MUL: EACH(u, a.u * b.u);
    case MAP_FLOOR_DIV:
        EACH(u, is_signed ? (uint64_t)floor_div_signed(a.i, b.i) : floor_div_unsigned(a.u, b.u));
    case MAP_MOD: EACH(u, is_signed ? (uint64_t)floor_mod_signed(a.i, b.i) : floor_mod_unsigned(a.u, b.u));
    case MAP_POW: EACH(u, is_signed ? (uint64_t)power_signed(a.i, b.i) : power_unsigned(a.u, b.u));
    case MAP_MINIMUM: EACH(u, lower(a, b, is_signed).u);
    case MAP_MAXIMUM: EACH(u, higher(a, b, is_signed).u);
    case MAP_EQ: EACH(u, a.u == b.u);
    case MAP_NE: EACH(u, a.u != b.u);
    case MAP_LT: EACH(u, below(a, b, is_signed));
    case MAP_LE: EACH(u, !below(b, a, is_signed));
    case MAP_GT: EACH(u, below(b, a, is_signed));
    case MAP_GE: EACH(u, !below(a, b, is_signed));
    case MAP_CLAMP: EACH(u, lower(higher(a, b, is_signed), c, is_signed).u);
    case MAP_WHERE: EACH(u, a.u ? b.u : c.u);
    default: break;
    }
}

static char *element_at(const Tensor *tensor, int64_t index) {
    return (char *)tensor_data(tensor) + view_offset_of(tensor, index) * dtype_size(tensor->dtype);
}

static int64_t row_stride(const Tensor *tensor) {
    return tensor->strides[tensor->shape.rank - 1];
}

static void map_run(const MapProblem *problem, int64_t first, Run *run) {
    Value *values[] = {NULL, run->a, run->b, run->c};
    for (int i = 1; i < COUNT_OF(values) && i <= map_infos[problem->function].arity; i++) {
        const Tensor *input = &problem->operands[i];
        if (input->storage) {
            values_load(values[i], input->dtype, element_at(input, first), row_stride(input), run->count);
            values_cast(values[i], input->dtype, problem->working, run->count);
        } else {
            for (int64_t n = 0; n < run->count; n++)
                values[i][n] = problem->constants[i];
        }
    }
    if (dtype_is_float(problem->working))
        compute_floats(problem->function, run);
    else
        compute_integers(problem->function, run, dtype_kind(problem->working) == KIND_SIGNED);

    const Tensor *out = &problem->operands[0];
    values_cast(run->a, map_result_dtype(problem->function, problem->working), out->dtype, run->count);
    values_store(run->a, out->dtype, element_at(out, first), row_stride(out), run->count);
}

static Status run_on_cpu(Context *context, const void *description) {
    const MapProblem *problem = description;
    const Tensor *out = &problem->operands[0], *source = &problem->operands[1];
    int64_t length = out->shape.sizes[out->shape.rank - 1], count = tensor_count(out);
    bool rows_as_they_are = problem->function == MAP_COPY && source->storage && source->dtype == out->dtype &&
                            row_stride(source) == 1 && row_stride(out) == 1;
    static Run run;
    for (int64_t row = 0; row < count; row += length) {
        if (rows_as_they_are) {
            memcpy(element_at(out, row), element_at(source, row), length * dtype_size(out->dtype));
            continue;
        }
        for (int64_t done = 0; done < length; done += RUN) {
            run.count = min_i64(RUN, length - done);
            map_run(problem, row + done, &run);
        }
    }
    return STATUS_OK;
}

const Impl map_cpu = {.name = "cpu", .devices = DEVICE_CPU, .run = run_on_cpu};
