/* tuned: one kernel for each way a matrix can be stored, and one that adds up the parts of a split. */
#include "core/util.h"
#include "ops/gemv/plan.h"
#include "ops/map/copy.h"

#include <inttypes.h>

enum { ADD_THREADS = 128 };

static const Param params[] = {
    [GEMV_THREADS] = {"threads", 0, 0, GEMV_MAX_THREADS},
    [GEMV_LANES] = {"lanes", 0, 0, GEMV_MAX_THREADS},
    [GEMV_LINES] = {"lines", 0, 0, 16},
    [GEMV_PACKETS] = {"packets", 0, 0, 16},
    [GEMV_SPLITS] = {"splits", 0, 0, 65535},
    {0},
};

static Status supports(const void *problem, const int *given, const DeviceInfo *device) {
    int threads = given[GEMV_THREADS], lanes = given[GEMV_LANES];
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
    int64_t lanes = min_i64(power_of_two_above(ceil_div(args->splits, GEMV_PARTS_A_LANE)), WARP_SIZE),
            rows = ADD_THREADS / lanes;
    Geometry geometry = {.grid = {ceil_div(args->gemv.m, rows)}, .block = {lanes, rows}, .early = true};
    return launch(context, "gemv/add_parts.cu", geometry, args, "add_parts<%s>", dtype_name(dtype));
}

static Status run(Context *context, const void *data) {
    GemvProblem problem = *(const GemvProblem *)data;
    DType dtype = problem.a.dtype;
    int64_t sum_bytes = max_i64(dtype_size(dtype), dtype_size(DTYPE_F32));
    GemvPlan plan = gemv_plan(&problem, context->params, context->info);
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
               "%s<%s, %" PRId64 ", %" PRId64 ", %" PRId64 ">", plan.by_rows ? "dot_rows" : "add_columns",
               dtype_name(dtype), plan.width, plan.lines, plan.packets));
    return plan.splits > 1 ? add_parts(context, &args, dtype) : STATUS_OK;
}

const Impl gemv_tuned = {
    .name = "tuned", .devices = DEVICE_CUDA, .params = params, .supports = supports, .run = run};
