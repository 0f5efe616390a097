/* tuned's kernels on Hopper's tensor cores: what they take, and their launch. */
#include "ops/conv/wgmma.h"

#include "core/util.h"
#include "core/view.h"
#include "cuda/tensor_map.h"
#include "ops/conv/tuned.h"
#include "ops/gemm/tuned.h"
#include "ops/gemm/wgmma.h"

#include <string.h>

enum {
    MAX_COUNT = 1 << 30,     /* for what becomes a coordinate, which is an i32 */
    SHORTEST_SPLIT = 64,     /* products in a sum: on shorter ones, plain f32 errs less */
    LEAST_SPLIT_REUSE = 192, /* fewer products for each element of x do not repay two more passes over it */
};

/* A packed x may have MAX_GROWTH times the elements of x and out, or SMALL_COUNT. */
enum { MAX_GROWTH = 4, SMALL_COUNT = 1 << 22 };

/* The gemm whose k has whole lines for each tap. */
static WgmmaShape shape_of(const ConvProblem *problem, const ConvRows *rows) {
    int64_t size = dtype_size(problem->x.dtype);
    int64_t lines = rows->axes[0].taps * rows->axes[1].taps * rows->axes[2].taps * rows->lines;
    return (WgmmaShape){.batch = problem->groups,
                        .m = conv_positions(problem),
                        .n = problem->filters,
                        .k = lines * WGMMA_LINE_BYTES / size,
                        .in_bytes = (int)size,
                        .out_bytes = (int)dtype_size(problem->out.dtype),
                        .split = problem->precision == PRECISION_SPLIT,
                        .b_k_major = true};
}

/* The TMA has more bits for each axis when there are only two. */
static TensorWindows windows_of(const ConvRows *rows) {
    const ConvAxis *depth = &rows->axes[0];
    TensorWindows windows = {
        .axes = depth->in == 1 && depth->out == 1 && depth->taps == 1 && depth->padding == 0 ? 2 : 3};
    for (int i = 0; i < windows.axes; i++) {
        const ConvAxis *axis = &rows->axes[CONV_AXES - windows.axes + i];
        windows.first[i] = -axis->padding;
        windows.stride[i] = axis->stride;
        windows.last[i] = (axis->out - 1) * axis->stride - axis->padding - (axis->in - 1);
        windows.reach[i] = (axis->taps - 1) * axis->dilation;
    }
    return windows;
}

static Status supports_rows(const ConvProblem *problem, const ConvRows *rows) {
    int64_t line = WGMMA_LINE_BYTES / dtype_size(problem->x.dtype), packed = conv_packed_count(problem, rows);
    if (problem->groups > 1 && problem->channels % line != 0)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles need a group's channels divisible by %d", (int)line);
    if (packed > SMALL_COUNT &&
        packed > MAX_GROWTH * (tensor_count(&problem->x) + tensor_count(&problem->out)))
        return fail(STATUS_UNSUPPORTED, "tuned's tiles would be nearly empty with so few channels");
    const ConvAxis *width = &problem->axes[CONV_AXES - 1];
    if (conv_positions(problem) > MAX_COUNT || shape_of(problem, rows).k > MAX_COUNT ||
        packed / problem->batch > MAX_COUNT || problem->groups * problem->filters > MAX_COUNT / 2 ||
        width->out * width->stride + width->taps * width->dilation > MAX_COUNT)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles count elements in 32 bits");
    TensorWindows windows = windows_of(rows);
    return tensor_windows_check(&windows);
}

static double reuse(const ConvProblem *problem) {
    return (double)tensor_count(&problem->out) * (double)implicit_sizes(problem).k /
           (double)tensor_count(&problem->x);
}

static Status supports(const ConvProblem *problem, const int *params, const DeviceInfo *device) {
    DType dtype = problem->x.dtype;
    if (device->compute != 90 || dtype == DTYPE_F64 ||
        (dtype == DTYPE_F32 && problem->precision == PRECISION_IEEE))
        return fail(STATUS_UNSUPPORTED, "tuned has no tiles for %s on %s", dtype_name(dtype), device->arch);
    TRY(implicit_supports(problem));
    if (problem->precision == PRECISION_SPLIT && implicit_sizes(problem).k < SHORTEST_SPLIT)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles for \"split\" need sums of %d products",
                    SHORTEST_SPLIT);
    if (problem->precision == PRECISION_SPLIT && !conv_asks_for_a_tile(params) &&
        reuse(problem) < LEAST_SPLIT_REUSE)
        return fail(STATUS_UNSUPPORTED, "splitting x would take longer than summing in f64");
    ConvRows rows = conv_rows(problem);
    TRY(supports_rows(problem, &rows));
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
    return wgmma_writable(matrices) ? CONV_OUT_BY_TMA : CONV_OUT_BY_ROWS;
}

static void describe_rows(WgmmaConvArgs *args, const ConvRows *rows) {
    args->lines = divisor_of(rows->lines);
    args->length = (uint32_t)rows->length;
    for (int a = 0; a < CONV_AXES; a++) {
        const ConvAxis *axis = &rows->axes[a];
        args->taps[a] = divisor_of(axis->taps);
        args->strides[a] = (int32_t)axis->stride;
        args->dilations[a] = (int32_t)axis->dilation;
        args->paddings[a] = (int32_t)axis->padding;
    }
}

static Status map_operands(WgmmaConvArgs *args, const ConvOperands *operands, const ConvRows *rows,
                           const WgmmaPlan *plan) {
    TensorWindows windows = windows_of(rows);
    Tensor x = operands->x;
    if (windows.axes < CONV_AXES) view_select(&x, 1, 0);
    args->axes = windows.axes;
    TRY(tensor_map_encode_windows(&x, &windows, plan->bm, WGMMA_LINE_BYTES, &args->x));
    return wgmma_map_lines(&operands->w, plan->bn, &args->w);
}

/* Without clusters: sharing the filters between two blocks measures slower. */
static WgmmaPlan plan_of(const Context *context, const WgmmaShape *shape) {
    int params[MAX_PARAMS];
    memcpy(params, context->params, sizeof params);
    params[TUNED_CLUSTER_M] = params[TUNED_CLUSTER_N] = 1;
    return wgmma_plan(shape, params, &context->device->info);
}

static Status run(Context *context, const ConvProblem *problem) {
    static const char *const output_names[] = {"CONV_OUT_BY_TMA", "CONV_OUT_BY_ROWS", "CONV_OUT_SCATTERED"};
    ConvRows rows = conv_rows(problem);
    ConvOperands operands;
    TRY(conv_reserve_operands(context, problem, &rows, &operands));
    WgmmaShape shape = shape_of(problem, &rows);
    shape.early = operands.jobs.x.blocks || operands.jobs.w.blocks;
    shape.a_straddles = wgmma_straddles(&operands.x, CONV_AXES);
    shape.b_straddles = wgmma_straddles(&operands.w, GEMM_BATCH);
    WgmmaPlan plan = plan_of(context, &shape);
    TRY(gemm_reserve_partials(context, plan.cluster_tile, &plan.schedule));

    Tensor out;
    ConvOutput output = view_output(problem, &out);
    GemmOperand matrices = {tensor_data(&out), out.strides[GEMM_ROW], 1, out.strides[GEMM_BATCH]};
    WgmmaConvArgs args = {
        .implicit = implicit_args(problem, plan.schedule, true),
        .matrix = {.c = matrices, .m = shape.m, .n = shape.n, .k = shape.k, .alpha = 1},
        .streams_out = tensor_count(&out) * shape.out_bytes > context->device->info.l2_bytes / 2,
        .samples = operands.jobs.x.of_samples,
        .filters = operands.jobs.w.of_samples,
    };
    describe_rows(&args, &rows);
    TRY(map_operands(&args, &operands, &rows, &plan));
    if (output == CONV_OUT_BY_TMA) TRY(wgmma_map_lines(&out, WGMMA_WARP_ROWS, &args.out));

    plan.geometry.early = shape.early;
    TRY(conv_pack_operands(context, problem, &operands));
    TRY(launch(context, "conv/wgmma.cu", plan.geometry, &args,
               "wgmma_conv<%s, WgmmaTile<%d, %d, %d, 1, 1, MAJOR_K, MAJOR_K>, %s>",
               shape.split ? "SplitF32" : dtype_name(problem->x.dtype), plan.bm, plan.bn, plan.stages,
               output_names[output]));
    DType sum = problem->out.dtype == DTYPE_I32 ? DTYPE_I32 : DTYPE_F32;
    return implicit_add_partials(context, &args.implicit, plan.cluster_tile, sum, problem->out.dtype);
}

/* cuDNN has narrower tiles for few filters or a short depth, and runs a 1x1 layer of TF32 in NCHW with no
 * packing. */
static bool trails(const ConvProblem *problem) {
    if (problem->precision == PRECISION_SPLIT) return false;
    bool pointwise = conv_taps(problem) == 1 && problem->axes[CONV_AXES - 1].stride == 1;
    return problem->filters < 32 || implicit_sizes(problem).k < 64 ||
           (pointwise && problem->x.dtype == DTYPE_F32 && !conv_is_channels_last(&problem->x));
}

const ConvFamily conv_wgmma = {.supports = supports, .run = run, .trails = trails};
