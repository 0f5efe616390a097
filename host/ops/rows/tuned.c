/* tuned: launches the kernels of kernels/rows. */
#include "core/util.h"
#include "kernels/rows/args.h"
#include "ops/launch.h"
#include "ops/rows/plan.h"

#include <inttypes.h>
#include <stdio.h>

enum { PREPARE_THREADS = 256, PREPARE_BLOCKS_PER_SM = 4 };

static const Param params[] = {
    [ROWS_LANES] = {"lanes", 0, 0, WARP_SIZE},
    [ROWS_TEAMS] = {"teams", 0, 0, ROWS_MAX_THREADS},
    [ROWS_GROUPS] = {"groups", 0, 0, 32},
    [ROWS_PACKETS] = {"packets", 0, 0, 64},
    {0},
};

static Status supports(const void *problem, const int *given, const DeviceInfo *device) {
    for (int i = ROWS_LANES; i <= ROWS_GROUPS; i++)
        if (given[i] & (given[i] - 1))
            return fail(STATUS_UNSUPPORTED, "%s must be a power of two, got %d", params[i].name, given[i]);
    RowsPlan plan = rows_plan(problem, given, device);
    if (plan.lanes * plan.teams < WARP_SIZE)
        return fail(STATUS_UNSUPPORTED, "lanes * teams must be at least %d, got %" PRId64, WARP_SIZE,
                    plan.lanes * plan.teams);
    int64_t threads = plan.lanes * plan.teams * plan.groups;
    if (threads > ROWS_MAX_THREADS)
        return fail(STATUS_UNSUPPORTED, "a block has %" PRId64 " threads, and the limit is %d", threads,
                    ROWS_MAX_THREADS);
    if (plan.parts > 1 && plan.lanes * plan.groups == 1)
        return fail(STATUS_UNSUPPORTED, "a row in several parts needs lanes * groups to be at least 2");
    return STATUS_OK;
}

static RowsOperand operand_of(const Tensor *t) {
    return (RowsOperand){tensor_data(t), t->strides[OUTER], t->strides[INNER], t->strides[ALONG]};
}

/* Whether the kernels can load this w or b, in whole packets, from where it is. */
static bool lines_up(const Tensor *vector, const RowsPlan *plan) {
    if (!vector->storage) return true;
    uint64_t bytes = vector->shape.sizes[0] * dtype_size(vector->dtype);
    return plan->shifts == 1 && vector->strides[0] == 1 &&
           ((uintptr_t)tensor_data(vector) | bytes) % ROWS_PACKET_BYTES == 0;
}

/* Sets `data` to what the kernels read: the vector, or room for its copies if `args` have a pitch. */
static Status place_vector(Context *context, const Tensor *vector, const RowsArgs *args, PrepareVector *job,
                           const void **data) {
    if (!vector->storage) return STATUS_OK;
    *data = tensor_data(vector);
    if (args->pitch == 0) return STATUS_OK;
    void *copies = NULL;
    TRY(context_workspace(context, __builtin_popcount(args->shifts) * args->pitch * ROWS_PACKET_BYTES,
                          &copies));
    *job = (PrepareVector){*data, vector->strides[0], (char *)copies + ROWS_PACKET_BYTES};
    *data = job->to;
    return STATUS_OK;
}

static bool is_prepared(const RowsArgs *args) {
    return args->parts > 1 || args->pitch > 0;
}

static Status prepare(Context *context, const RowsProblem *problem, const RowsPlan *plan, RowsArgs *args) {
    int64_t width = ROWS_PACKET_BYTES / dtype_size(problem->x.dtype);
    if (!lines_up(&problem->w, plan) || !lines_up(&problem->b, plan))
        args->pitch = ceil_div(args->length, width) + 2;
    PrepareArgs jobs = {.length = args->length, .pitch = args->pitch, .shifts = args->shifts};
    TRY(place_vector(context, &problem->w, args, &jobs.w, &args->w));
    TRY(place_vector(context, &problem->b, args, &jobs.b, &args->b));
    if (!is_prepared(args)) return STATUS_OK;
    if (plan->parts > 1) {
        void *board = NULL;
        jobs.words = round_up(args->rows, plan->teams) * plan->notes * plan->summary_bytes / 4;
        TRY(context_workspace(context, jobs.words * (int64_t)sizeof(uint64_t), &board));
        args->board = jobs.board = board;
    }
    int64_t blocks = min_i64(ceil_div(max_i64(jobs.words, jobs.pitch * width), PREPARE_THREADS),
                             (int64_t)context->info->sm_count * PREPARE_BLOCKS_PER_SM);
    return launch(context, "rows/prepare.cu", (Geometry){.grid = {blocks}, .block = {PREPARE_THREADS}}, &jobs,
                  "prepare<%s>", dtype_name(dtype_bits(problem->x.dtype)));
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static Status launch_rows(Context *context, const RowsProblem *problem, const RowsPlan *plan,
                          const RowsArgs *args) {
    Geometry geometry = {.grid = {plan->lag ? 2 * plan->tiles : plan->tiles},
                         .block = {plan->lanes, plan->teams, plan->groups},
                         .shared_bytes = plan->shared_bytes,
                         .early = is_prepared(args)};
    RowsFunction function = problem->function;
    DType dtype = dtype_is_float(problem->x.dtype) ? problem->x.dtype : dtype_bits(problem->x.dtype);
    char tile[64];
    snprintf(tile, sizeof tile, "Tile<%s, %d, %s>", dtype_name(dtype), (int)plan->lanes, truth(plan->dense));
    switch (function) {
    case ROWS_CUMSUM:
    case ROWS_CUMPROD:
        return launch(context, "rows/scan.cu", geometry, args, "scan<%s, %s>",
                      function == ROWS_CUMSUM ? "Sum" : "Product", tile);
    case ROWS_LAYER_NORM:
    case ROWS_RMS_NORM:
        return launch(context, "rows/norm.cu", geometry, args, "%s<%s, Affine<%s, %s>>",
                      function == ROWS_LAYER_NORM ? "layer_norm" : "rms_norm", tile, truth(args->w),
                      truth(args->b));
    case ROWS_LOGSUMEXP: return launch(context, "rows/softmax.cu", geometry, args, "logsumexp<%s>", tile);
    default:
        return launch(context, "rows/softmax.cu", geometry, args, "softmax<%s, %s>", tile,
                      truth(function == ROWS_LOG_SOFTMAX));
    }
}

static Status run(Context *context, const void *description) {
    const RowsProblem *problem = description;
    const int64_t *sizes = problem->x.shape.sizes;
    RowsPlan plan = rows_plan(problem, context->params, context->info);
    RowsArgs args = {.x = operand_of(&problem->x),
                     .out = operand_of(&problem->out),
                     .rows = sizes[OUTER] * sizes[INNER],
                     .inner = sizes[INNER],
                     .length = sizes[ALONG],
                     .eps = problem->eps,
                     .tiles = (int32_t)plan.tiles,
                     .parts = (int32_t)plan.parts,
                     .notes = (int32_t)plan.notes,
                     .packets = (int32_t)plan.packets,
                     .alignment = (int32_t)plan.alignment,
                     .shifts = plan.shifts,
                     .lag = (int32_t)plan.lag};
    TRY(prepare(context, problem, &plan, &args));
    return launch_rows(context, problem, &plan, &args);
}

const Impl rows_tuned = {
    .name = "tuned", .devices = DEVICE_CUDA, .params = params, .supports = supports, .run = run};
