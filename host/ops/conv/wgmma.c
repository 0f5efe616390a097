/* tuned's kernels on Hopper's tensor cores: what they take, and their launch. */
#include "ops/gemm/wgmma.h"
#include "core/util.h"
#include "core/view.h"
#include "ops/conv/tuned.h"
#include "ops/conv/windows.h"
#include "ops/gemm/pack.h"

/* The gemm whose k has whole lines for each tap. */
static WgmmaShape shape_of(const ConvProblem *problem, const ConvRows *rows) {
    int64_t size = dtype_size(problem->x.dtype);
    int64_t taps = rows->axes[0].taps * rows->axes[1].taps * rows->axes[2].taps;
    return (WgmmaShape){.batch = problem->groups,
                        .m = conv_positions(problem),
                        .n = problem->filters,
                        .k = taps * rows->padded,
                        .in_bytes = (int)size,
                        .out_bytes = (int)dtype_size(problem->out.dtype),
                        .split = problem->precision == PRECISION_SPLIT,
                        .a_k_major = true,
                        .b_k_major = true,
                        .gathered = true,
                        .overwrites = problem->precision != PRECISION_SPLIT};
}

static Status supports(const void *data, const int *params, const DeviceInfo *device) {
    const ConvProblem *problem = data;
    ConvRows rows = conv_rows(problem, LINE_BYTES);
    TRY(conv_rows_support(problem, &rows, params));
    TRY(conv_windows_support(problem, &rows));
    WgmmaShape shape = shape_of(problem, &rows);
    return wgmma_plan_exists(&shape, params);
}

/* Views out as groups x positions x filters, if strides can express that with contiguous rows. */
static ConvOutput view_output(const ConvProblem *problem, Tensor *matrices) {
    *matrices = conv_channels_to_end(problem->out);
    Shape shape = {3, {conv_positions(problem), problem->groups, problem->filters}};
    if (!view_reshape(matrices, shape) || matrices->strides[GEMM_COLUMN] != 1) return CONV_OUT_SCATTERED;
    view_transpose(matrices, GEMM_BATCH, GEMM_ROW);
    if (problem->groups == 1) matrices->strides[GEMM_BATCH] = 0;
    return gemm_rows_are_chunks(matrices) ? CONV_OUT_BY_TMA : CONV_OUT_BY_ROWS;
}

/* Views the rows of w as taps x filters x row. */
static void order_by_taps(Tensor *w) {
    const int64_t *sizes = w->shape.sizes;
    view_reshape(w, (Shape){3, {sizes[0], sizes[1] * sizes[2] * sizes[3], sizes[4]}});
    view_transpose(w, 0, 1);
}

static Status run(Context *context, const void *data) {
    const ConvProblem *problem = data;
    static const char *const output_names[] = {"CONV_OUT_BY_TMA", "CONV_OUT_BY_ROWS", "CONV_OUT_SCATTERED"};
    ConvRows rows = conv_rows(problem, LINE_BYTES);
    ConvOperands operands;
    TRY(conv_reserve_operands(context, problem, &rows, &operands));
    order_by_taps(&operands.w);
    WgmmaShape shape = shape_of(problem, &rows);
    shape.early = problem->follows_a_kernel || operands.jobs.x.blocks || operands.jobs.w.blocks;
    shape.a_straddles = wgmma_straddles(&operands.x, CONV_AXES);
    shape.b_straddles = wgmma_straddles(&operands.w, GEMM_BATCH);
    WgmmaPlan plan = conv_wgmma_plan(&shape, context->params, context->info);
    TRY(wgmma_prepare(context, &shape, &plan));

    Tensor out;
    ConvOutput output = view_output(problem, &out);
    GemmOperand matrices = {tensor_data(&out), out.strides[GEMM_ROW], 1, out.strides[GEMM_BATCH]};
    WgmmaConvArgs args = {
        .setup = plan.setup,
        .implicit = implicit_args(problem, plan.schedule, true),
        .matrix = {.c = matrices, .m = shape.m, .n = shape.n, .k = shape.k, .alpha = 1},
        .streams_out = tensor_count(&out) * shape.out_bytes > context->info->l2_bytes / 2,
        .rows = conv_row_args(&rows, &operands),
    };
    TRY(conv_map_windows(operands.x, &rows, plan.bm, &args.x, &args.windows));
    TRY(wgmma_map_lines(&operands.w, (int)plan.setup.b_lines, &args.w));
    if (output == CONV_OUT_BY_TMA) TRY(wgmma_map_lines(&out, STRIP_ROWS, &args.out));

    TRY(conv_pack_operands(context, problem, &operands));
    TRY(launch(context, "conv/wgmma.cu", plan.geometry, &args, "wgmma_conv<%s, %s, %s>",
               arithmetic_operand(problem->x.dtype, problem->precision), wgmma_tile_name(&shape, &plan).text,
               output_names[output]));
    DType sum = problem->out.dtype == DTYPE_I32 ? DTYPE_I32 : DTYPE_F32;
    return implicit_add_partials(context, &args.implicit, plan.cluster_tile, sum, problem->out.dtype);
}

/* cuDNN has smaller tiles. Where it too must pack x, or needs a second pass for a bias, they repay that only
 * with very few filters. */
bool conv_tiles_are_too_large(const ConvProblem *problem, int64_t row_length) {
    enum { FEWEST_FILTERS = 32, NARROWEST_TILE = 64 };
    if (problem->filters < FEWEST_FILTERS) return true;
    if (problem->bias.storage || dtype_size(problem->x.dtype) != 2 || conv_realigns(problem)) return false;
    bool is_in_place = conv_runs_along_channels(&problem->x)
                           ? conv_has_packets(&problem->x, CONV_CHANNEL, problem->channels)
                           : conv_is_pointwise(problem);
    int64_t used = min_i64(problem->filters, NARROWEST_TILE) * row_length;
    return is_in_place && 4 * used < 3 * round_up(row_length, LINE_BYTES / 2) * NARROWEST_TILE;
}

/* cuDNN is also quicker at a short depth, and runs a 1x1 layer of TF32 in NCHW with no packing. */
static bool trails(const void *data) {
    const ConvProblem *problem = data;
    if (problem->precision == PRECISION_SPLIT) return false;
    bool pointwise = conv_taps(problem) == 1 && problem->axes[CONV_AXES - 1].stride == 1;
    return conv_tiles_are_too_large(problem, conv_rows(problem, LINE_BYTES).length) ||
           implicit_depth(problem) < 64 ||
           (pointwise && problem->x.dtype == DTYPE_F32 && !conv_is_channels_last(&problem->x));
}

const Family conv_wgmma = {.takes = OF_NARROW,
                           .needs = CAN_WGMMA,
                           .has_tiles = true,
                           .supports = supports,
                           .run = run,
                           .trails = trails};
