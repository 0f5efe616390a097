/* Lays tuned's threads over the matrix. kernels/gemv/tuned.cuh explains the terms. */
#include "core/util.h"
#include "ops/gemv/problem.h"
#include "ops/map/copy.h"

#include <inttypes.h>

/* Each parameter that is left at 0 is chosen to suit the problem and the others. */
enum { THREADS, LANES, LINES, PACKETS, SPLITS, HINT, BLOCKS };

static const Param params[] = {
    [THREADS] = {"threads", 0, 0, GEMV_MAX_THREADS},
    [LANES] = {"lanes", 0, 0, GEMV_MAX_THREADS},
    [LINES] = {"lines", 0, 0, 32},
    [PACKETS] = {"packets", 0, 0, 16},
    [SPLITS] = {"splits", 0, 0, 65535},
    [HINT] = {"hint", 0, 0, 3},
    [BLOCKS] = {"blocks", 0, 0, 65535},
    {0},
};

enum { WARP_SIZE = 32, MAX_PACKET_BYTES = 16, ADD_THREADS = 128 };

typedef struct {
    bool by_rows;
    int64_t width;              /* elements of a packet */
    int64_t line_count, length; /* of the matrix, in lines and in packets */
    int64_t threads, lanes;
    int64_t lines, packets; /* of a thread's patch */
    int64_t blocks, splits; /* the grid */
} Plan;

static int64_t given_or(int given, int64_t chosen) {
    return given ? given : chosen;
}

/* Lines run along the smaller stride. A dimension that has one element, or repeats one, makes a poor line. */
static bool is_by_rows(const GemvProblem *problem) {
    const int64_t *strides = problem->a.strides;
    if (problem->m == 1 || problem->n == 1) return problem->m == 1;
    if (strides[GEMV_ROW] == 0 || strides[GEMV_COLUMN] == 0) return strides[GEMV_ROW] == 0;
    return strides[GEMV_COLUMN] <= strides[GEMV_ROW];
}

/* The most elements in a packet, if every line is to be a whole number of aligned packets. */
static int64_t widest_packet(const Tensor *a, int along) {
    if (a->strides[along] != 1) return 1;
    int64_t size = dtype_size(a->dtype), line_stride = a->shape.sizes[!along] > 1 ? a->strides[!along] : 0;
    uint64_t bytes =
        (uintptr_t)tensor_data(a) | size * (line_stride | a->shape.sizes[along]) | MAX_PACKET_BYTES;
    return (int64_t)(bytes & -bytes) / size;
}

static Plan plan_of(const GemvProblem *problem, const int *given, const DeviceInfo *device) {
    Plan plan = {.by_rows = is_by_rows(problem)};
    int along = plan.by_rows ? GEMV_COLUMN : GEMV_ROW;
    plan.width = widest_packet(&problem->a, along);
    plan.line_count = problem->a.shape.sizes[!along];
    plan.length = problem->a.shape.sizes[along] / plan.width;
    int64_t packet_bytes = plan.width * dtype_size(problem->a.dtype),
            loads = packet_bytes >= 8 ? 64 / packet_bytes : 16;
    plan.threads = given_or(given[THREADS], max_i64(256, given[LANES]));
    plan.lanes =
        given_or(given[LANES], min_i64(power_of_two_above(plan.length), plan.by_rows ? plan.threads : 32));
    plan.packets = given_or(given[PACKETS], clamp_i64(power_of_two_above(ceil_div(plan.length, plan.lanes)),
                                                      1, loads / (plan.by_rows ? 2 : 4)));
    plan.lines = given_or(given[LINES], max_i64(loads / plan.packets, 1));
    int64_t across = ceil_div(plan.length, plan.lanes * plan.packets);
    int64_t down = ceil_div(plan.line_count, plan.threads / plan.lanes * plan.lines);
    plan.blocks = plan.by_rows ? down : across;
    int64_t wanted = given_or(given[BLOCKS], (int64_t)device->sm_count * 1024 / plan.threads);
    plan.splits = given_or(given[SPLITS], clamp_i64(wanted / plan.blocks, 1, plan.by_rows ? across : down));
    return plan;
}

static Status supports(const void *problem, const int *given, const DeviceInfo *device) {
    int threads = given[THREADS], lanes = given[LANES];
    if ((threads & (threads - 1)) || (lanes & (lanes - 1)))
        return fail(STATUS_UNSUPPORTED, "threads and lanes must be powers of two, got %d and %d", threads,
                    lanes);
    if (threads && (threads < WARP_SIZE || threads < lanes))
        return fail(STATUS_UNSUPPORTED, "threads must be at least %d and at least lanes (%d), got %d",
                    WARP_SIZE, lanes, threads);
    return STATUS_OK;
}

/* dot_rows loads x in the same packets as the rows. Next to the matrix, a copy of x costs little. */
static Status pack_x(Context *context, GemvProblem *problem, int64_t width) {
    Tensor x = problem->x;
    if (x.strides[0] == 1 && (uintptr_t)tensor_data(&x) % (width * dtype_size(x.dtype)) == 0)
        return STATUS_OK;
    TRY(context_tensor(context, x.shape, x.dtype, &problem->x));
    return op_copy(&problem->x, &x);
}

static Status add_parts(const Context *context, const SplitGemvArgs *args, DType dtype) {
    int64_t lanes = min_i64(power_of_two_above(args->splits), WARP_SIZE), rows = ADD_THREADS / lanes;
    Geometry geometry = {.grid = {ceil_div(args->gemv.m, rows)}, .block = {lanes, rows}};
    return launch(context, "gemv/add_parts.cu", geometry, args, "add_parts<%s>", dtype_name(dtype));
}

static Status run(Context *context, const void *data) {
    GemvProblem problem = *(const GemvProblem *)data;
    DType dtype = problem.a.dtype;
    int64_t sum_bytes = max_i64(dtype_size(dtype), dtype_size(DTYPE_F32));
    Plan plan = plan_of(&problem, context->params, &context->device->info);
    if (plan.by_rows) TRY(pack_x(context, &problem, plan.width));
    SplitGemvArgs args = {gemv_args(&problem), .splits = (int32_t)plan.splits};
    if (plan.splits > 1) TRY(context_workspace(context, problem.m * plan.splits * sum_bytes, &args.parts));

    Geometry geometry = {.grid = {plan.blocks, plan.splits},
                         .block = {plan.lanes, plan.threads / plan.lanes}};
    if (!plan.by_rows) {
        int64_t teams = plan.threads / max_i64(plan.lanes, WARP_SIZE);
        geometry.shared_bytes = teams * plan.lanes * plan.packets * plan.width * sum_bytes;
    }
    TRY(launch(context, plan.by_rows ? "gemv/dot_rows.cu" : "gemv/add_columns.cu", geometry, &args,
               "%s<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %d>", plan.by_rows ? "dot_rows" : "add_columns",
               dtype_name(dtype), plan.width, plan.lines, plan.packets, context->params[HINT]));
    return plan.splits > 1 ? add_parts(context, &args, dtype) : STATUS_OK;
}

const Impl gemv_tuned = {
    .name = "tuned", .devices = DEVICE_CUDA, .params = params, .supports = supports, .run = run};
