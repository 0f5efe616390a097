/* The kernels that take every problem. */
#include "core/util.h"
#include "ops/conv/tuned.h"

enum {
    THREADS = 256,
    FILTERS_A_THREAD = 8,
    NARROW_GROUP = 8, /* channels: wider, and a thread's own loads use whole sectors */
};

Status conv_plain_gradient(const Context *context, const ConvProblem *problem, DType sum) {
    enum { POSITIONS_A_THREAD = 64 };
    bool of_input = problem->pass == CONV_INPUT_GRAD;
    int64_t count = tensor_count(conv_written(problem));
    int64_t sharers =
        clamp_i64(round_up(conv_positions(problem) / POSITIONS_A_THREAD, WARP_SIZE), WARP_SIZE, THREADS);
    Geometry geometry = {.grid = {of_input ? ceil_div(count, THREADS) : min_i64(count, INT32_MAX)},
                         .block = {of_input ? THREADS : sharers}};
    ConvArgs args = conv_args(problem);
    return launch(context, "conv/gradient/plain.cu", geometry, &args, "plain_%s_grad<%s, %s>",
                  of_input ? "input" : "weight", dtype_name(problem->x.dtype), dtype_name(sum));
}

static Status run(Context *context, const void *data) {
    const ConvProblem *problem = data;
    if (problem->pass != CONV_FORWARD)
        return conv_plain_gradient(context, problem, problem->x.dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32);
    int filters = problem->filters >= FILTERS_A_THREAD / 2 ? FILTERS_A_THREAD : 1;
    bool across_groups =
        problem->groups > 1 && problem->channels <= NARROW_GROUP && conv_is_channels_last(&problem->x);
    int64_t threads = conv_positions(problem) * problem->groups * ceil_div(problem->filters, filters);
    ConvArgs args = conv_args(problem);
    Geometry geometry = {.grid = {ceil_div(threads, THREADS)}, .block = {THREADS}};
    return launch(context, "conv/direct.cu", geometry, &args, "direct<%s, %s, %d, %s>",
                  dtype_name(problem->x.dtype), dtype_name(problem->out.dtype), filters,
                  across_groups ? "true" : "false");
}

const Family conv_direct_family = {.takes = OF_ANY, .run = run, .trails = conv_always_trails};
const Impl conv_direct = {.name = "direct", .devices = DEVICE_CUDA, .run = run};
