/* Elementwise work on the CPU, a short run of a row at a time: widen the inputs, compute, narrow.
 * A double holds more than twice an f32's digits, so its sums, products, quotients and roots round to the
 * very f32, f16 or bf16 that narrow arithmetic gives. */
#include "core/util.h"
#include "core/view.h"
#include "ops/map/problem.h"

#include <string.h>

enum { RUN = 256 };

/* The inputs' values. The result replaces those of the first. */
typedef struct {
    Value a[RUN], b[RUN], c[RUN];
    int64_t count;
} Run;

/* One case of a switch on the function: a loop that reads the operands as `Type` from their `field`, and
 * leaves what `expression` gives in place of the first. */
#define EACH(id, yields, Type, field, expression)                                                       \
    case id:                                                                                            \
        for (int64_t n = 0; n < run->count; n++) {                                                      \
            __attribute__((unused)) Type a = run->a[n].field, b = run->b[n].field, c = run->c[n].field; \
            Type result = (Type)(expression);                                                           \
            run->a[n] = (yields) == YIELDS_BOOL ? (Value){.u = result != 0} : (Value){.field = result}; \
        }                                                                                               \
        break;

// NOLINTBEGIN(bugprone-branch-clone, misc-redundant-expression): entries may be alike, and x != x finds a NaN
static void compute_floats(MapFunction function, Run *run) {
    typedef double Real;
#define MAP_FUNCTION(id, Functor, name, arity, takes, yields, floats, integers) \
    EACH(id, yields, Real, f, floats)
    switch (function) {
        MAP_FUNCTIONS
    case MAP_FUNCTION_COUNT: break;
    }
#undef MAP_FUNCTION
}

static void compute_signed(MapFunction function, Run *run) {
    __attribute__((unused)) const bool SIGNED = true, BOOLEAN = false;
#define MAP_FUNCTION(id, Functor, name, arity, takes, yields, floats, integers) \
    EACH(id, yields, int64_t, i, integers)
    switch (function) {
        MAP_FUNCTIONS
    case MAP_FUNCTION_COUNT: break;
    }
#undef MAP_FUNCTION
}

static void compute_unsigned(MapFunction function, Run *run, DType dtype) {
    __attribute__((unused)) const bool SIGNED = false, BOOLEAN = dtype == DTYPE_BOOL;
#define MAP_FUNCTION(id, Functor, name, arity, takes, yields, floats, integers) \
    EACH(id, yields, uint64_t, u, integers)
    switch (function) {
        MAP_FUNCTIONS
    case MAP_FUNCTION_COUNT: break;
    }
#undef MAP_FUNCTION
}
// NOLINTEND(bugprone-branch-clone, misc-redundant-expression)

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
    else if (dtype_kind(problem->working) == KIND_SIGNED)
        compute_signed(problem->function, run);
    else
        compute_unsigned(problem->function, run, problem->working);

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
