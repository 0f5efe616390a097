/* tuned's gradient of the weights on tensor cores, which read x and dy as rows of channels. */
#include "core/util.h"
#include "core/view.h"
#include "ops/conv/gradient/weights.h"
#include "ops/conv/tuned.h"
#include "ops/conv/windows.h"
#include "ops/gemm/problem.h"
#include "ops/gemm/wgmma.h"

#include <math.h>
#include <string.h>

enum {
    PANEL = LINE_BYTES / 2, /* the columns of a tile that one line of 16-bit channels gives */
    MAX_PANELS = 4,
    MAX_COUNT = 1 << 30,
};

static Status supports_rows(const ConvProblem *problem, const ConvRows *rows, const int *params) {
    TRY(conv_rows_support(problem, rows, params));
    ConvProblem packed = conv_of_rows(problem, rows);
    int64_t dy_count =
        conv_positions(problem) * round_up(problem->groups * problem->filters, CONV_PACK_PIECE);
    if (conv_packed_count(problem, rows) > UINT32_MAX || dy_count / problem->batch > MAX_COUNT ||
        conv_positions(problem) > MAX_COUNT || implicit_depth(&packed) > MAX_COUNT)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles count elements in 32 bits");
    return STATUS_OK;
}

/* The rows of dy, as 1 x positions x filters. */
static Tensor as_matrix(Tensor rows) {
    int64_t length = rows.shape.sizes[CONV_RANK - 1];
    view_reshape(&rows, (Shape){3, {1, tensor_count(&rows) / length, length}});
    return rows;
}

static TileRequest mma_request(const ConvProblem *problem, const ConvRows *rows) {
    ConvProblem packed = conv_of_rows(problem, rows);
    return weight_request(&packed, &conv_mma_tiles, problem->x.dtype, DTYPE_F32);
}

static Status mma_supports(const void *problem, const int *params, const DeviceInfo *device) {
    ConvRows rows = conv_rows(problem, CHUNK_BYTES);
    TRY(supports_rows(problem, &rows, params));
    TileRequest request = mma_request(problem, &rows);
    return mma_tiles_support(&request, params, device);
}

static Status mma_run(Context *context, const void *data) {
    const ConvProblem *problem = data;
    ConvRows rows = conv_rows(problem, CHUNK_BYTES);
    TileRequest request = mma_request(problem, &rows);
    ConvOperands operands;
    WeightSums sums;
    TilePlan plan;
    TRY(conv_reserve_operands(context, problem, &rows, &operands));
    TRY(weight_sums_of_rows(context, problem, &rows, &sums));
    TRY(tiles_plan(context, &request, &plan));
    ConvProblem packed = conv_of_rows(problem, &rows);
    packed.x = conv_channels_to_front(operands.x);
    WeightGradArgs args = {.implicit = implicit_args(&packed, plan.schedule, true),
                           .work = weight_product(problem, &sums, plan.schedule)};
    Tensor dy = as_matrix(operands.w);
    args.work.gemm.a = (GemmOperand){tensor_data(&dy), 1, dy.strides[GEMM_ROW], problem->filters};

    TRY(weight_list_positions(context, &args));
    TRY(conv_pack_operands(context, problem, &operands));
    TRY(launch(context, "conv/gradient/mma.cu", plan.geometry, &args, "mma_weight_grad<%s, %s>",
               plan.arguments, dtype_name(problem->x.dtype)));
    return weight_finish(context, problem, &sums, &args.work, plan.cost, DTYPE_F32, NULL);
}

static ConvRows wgmma_rows(const ConvProblem *problem) {
    return conv_rows(problem, PANEL * (int)dtype_size(problem->x.dtype));
}

static WgmmaShape wgmma_shape(const ConvProblem *problem, const ConvRows *rows) {
    ConvProblem packed = conv_of_rows(problem, rows);
    int size = (int)dtype_size(problem->x.dtype);
    return (WgmmaShape){.batch = problem->groups,
                        .m = problem->filters,
                        .n = implicit_depth(&packed),
                        .k = conv_positions(problem),
                        .in_bytes = size,
                        .out_bytes = size,
                        .split = problem->precision == PRECISION_SPLIT,
                        .gathered = true};
}

static Status wgmma_supports(const void *problem, const int *params, const DeviceInfo *device) {
    ConvRows rows = wgmma_rows(problem);
    TRY(supports_rows(problem, &rows, params));
    TRY(conv_windows_support(problem, &rows));
    if (params[TUNED_BN] % PANEL != 0)
        return fail(STATUS_UNSUPPORTED, "for a weight gradient, bn must be a multiple of %d", PANEL);
    WgmmaShape shape = wgmma_shape(problem, &rows);
    return wgmma_plan_exists(&shape, params);
}

/* The quickest plan whose tile is made of whole panels. */
static WgmmaPlan plan_of(const Context *context, const WgmmaShape *shape) {
    int params[MAX_PARAMS];
    memcpy(params, context->params, sizeof params);
    WgmmaPlan best = {.nanoseconds = INFINITY};
    for (int bn = PANEL; bn <= MAX_PANELS * PANEL; bn += PANEL) {
        params[TUNED_BN] = context->params[TUNED_BN] ? context->params[TUNED_BN] : bn;
        if (wgmma_plan_exists(shape, params) != STATUS_OK) break;
        WgmmaPlan plan = conv_wgmma_plan(shape, params, context->info);
        if (plan.nanoseconds < best.nanoseconds) best = plan;
    }
    return best;
}

/* Split rows, as the halves that they hold. */
static Tensor as_halves(Tensor rows) {
    rows.dtype = DTYPE_F16;
    rows.shape.sizes[CONV_RANK - 1] *= 2;
    for (int d = 0; d < CONV_RANK - 1; d++)
        rows.strides[d] *= 2;
    return rows;
}

static Status multiply(const Context *context, const ConvProblem *problem, const WgmmaShape *shape,
                       const WgmmaPlan *plan, const WgmmaWeightGradArgs *args) {
    return launch(context, "conv/gradient/wgmma.cu", plan->geometry, args, "wgmma_weight_grad<%s, %s>",
                  arithmetic_operand(problem->x.dtype, problem->precision),
                  wgmma_tile_name(shape, plan).text);
}

static Status wgmma_run(Context *context, const void *data) {
    const ConvProblem *problem = data;
    ConvRows rows = wgmma_rows(problem);
    ConvOperands operands;
    WeightSums sums;
    TRY(conv_reserve_operands(context, problem, &rows, &operands));
    TRY(weight_sums_of_rows(context, problem, &rows, &sums));
    WgmmaShape shape = wgmma_shape(problem, &rows);
    shape.early = operands.jobs.x.blocks || operands.jobs.w.blocks;
    WgmmaPlan plan = plan_of(context, &shape);
    TRY(wgmma_prepare(context, &shape, &plan));

    WgmmaWeightGradArgs args = {.setup = plan.setup,
                                .work = weight_product(problem, &sums, plan.schedule),
                                .rows = conv_row_args(&rows, &operands),
                                .x_lows = (int32_t)operands.jobs.x.pitch,
                                .dy_lows = (int32_t)operands.jobs.w.pitch};
    for (int a = 0; a < CONV_AXES; a++)
        args.outputs[a] = divisor_of(problem->axes[a].out);
    int positions = plan.cluster_tile.bk;
    Tensor dy = as_matrix(shape.split ? as_halves(operands.w) : operands.w);
    TRY(conv_map_windows(shape.split ? as_halves(operands.x) : operands.x, &rows, positions, &args.x,
                         &args.windows));
    TRY(wgmma_map_lines(&dy, positions, &args.dy));

    TRY(conv_pack_operands(context, problem, &operands));
    TRY(multiply(context, problem, &shape, &plan, &args));
    return weight_finish(context, problem, &sums, &args.work, plan.cluster_tile, DTYPE_F32,
                         shape.split ? &operands.jobs : NULL);
}

static int64_t plane_size(const ConvProblem *problem) {
    return conv_positions(problem) / problem->batch;
}

static WgmmaShape planes_shape(const ConvProblem *problem) {
    return (WgmmaShape){.batch = problem->groups,
                        .m = problem->filters,
                        .n = problem->channels,
                        .k = problem->batch * round_up(plane_size(problem), PANEL),
                        .in_bytes = 2,
                        .out_bytes = 2,
                        .a_k_major = true,
                        .b_k_major = true,
                        .gathered = true};
}

static bool has_planes(const Tensor *tensor) {
    return conv_planes_have_runs(*tensor, CHUNK_BYTES / 2) && !tensor_repeats_elements(tensor);
}

static Status planes_supports(const void *data, const int *params, const DeviceInfo *device) {
    const ConvProblem *problem = data;
    WgmmaShape shape = planes_shape(problem);
    TRY(implicit_supports(problem));
    if (!conv_is_pointwise(problem) || plane_size(problem) < PANEL || shape.k > MAX_COUNT ||
        !has_planes(&problem->x) || !has_planes(&problem->out))
        return fail(STATUS_UNSUPPORTED, "the convolution is no gemm of aligned planes");
    return wgmma_plan_exists(&shape, params);
}

static Status map_planes(const ConvProblem *problem, Tensor tensor, int count, TensorMap *map) {
    view_reshape(&tensor,
                 (Shape){3, {problem->batch, tensor.shape.sizes[CONV_CHANNEL], plane_size(problem)}});
    return wgmma_map_lines(&tensor, count, map);
}

static Status planes_run(Context *context, const void *data) {
    const ConvProblem *problem = data;
    WeightSums sums;
    TRY(weight_sums_dense(context, problem, false, &sums));
    WgmmaShape shape = planes_shape(problem);
    WgmmaPlan plan = conv_wgmma_plan(&shape, context->params, context->info);
    TRY(wgmma_prepare(context, &shape, &plan));
    WgmmaWeightGradArgs args = {.setup = plan.setup,
                                .work = weight_product(problem, &sums, plan.schedule),
                                .rows = {.lines = divisor_of(ceil_div(plane_size(problem), PANEL))}};
    args.work.gemm.k = shape.k;
    TRY(map_planes(problem, problem->x, (int)plan.setup.b_lines, &args.x));
    TRY(map_planes(problem, problem->out, plan.bm, &args.dy));
    TRY(multiply(context, problem, &shape, &plan, &args));
    return weight_finish(context, problem, &sums, &args.work, plan.cluster_tile, DTYPE_F32, NULL);
}

/* cuDNN has narrower tiles. */
static bool wgmma_trails(const void *data) {
    const ConvProblem *problem = data;
    return problem->precision != PRECISION_SPLIT && (problem->filters < 32 || implicit_depth(problem) < 64);
}

#define MMA .has_tiles = true, .supports = mma_supports, .run = mma_run, .trails = conv_always_trails

const Family weight_grad_mma = {.takes = OF_F16, MMA};
const Family weight_grad_wide_mma = {.takes = OF_BF16, .needs = CAN_WIDE_MMA, MMA};

#define WGMMA(name)                                                                        \
    .needs = CAN_WGMMA, .has_tiles = true, .supports = name##_supports, .run = name##_run, \
    .trails = wgmma_trails

const Family weight_grad_planes = {.takes = OF_F16 | OF_BF16, .is_shortcut = true, WGMMA(planes)};
const Family weight_grad_wgmma = {.takes = OF_F16 | OF_BF16 | OF_SPLIT, WGMMA(wgmma)};
