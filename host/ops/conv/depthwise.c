/* tuned's kernels for filters that see one channel each: the size of a thread's patch, and the launch.
 * kernels/conv/depthwise/slide.cuh explains the terms. */
#include "core/util.h"
#include "ops/conv/tuned.h"
#include "ops/gemm/tuned.h"
#include "ops/map/copy.h"

#include <stdio.h>

enum { DEPTH, HEIGHT, WIDTH };

enum {
    MAX_TAPS = 7, /* along an axis */
    MAX_STRIDE = 2,
    MAX_SIZE = 1 << 28, /* with MAX_DILATION, keeps every coordinate in an int */
    MAX_DILATION = 1 << 16,
    MAX_PACKET_BYTES = 16,
};

typedef struct {
    int rows, columns; /* the most outputs of a thread; f64 gets half the columns */
    int ahead;         /* rows loaded before their use */
    int resident;      /* blocks a multiprocessor, which bounds the registers */
} Patch;

/* Measured on an H100, for filters of up to 3x3, 5x5 and 7x7, without and with a stride. A larger patch
 * shares more of its loads, and a smaller one leaves registers for more threads. */
static const Patch plane_patches[][2] = {
    {{7, 8, 4, 4}, {4, 4, 4, 4}},
    {{7, 4, 2, 4}, {4, 2, 2, 4}},
    {{7, 4, 1, 3}, {4, 2, 1, 3}},
};
static const Patch channels_last_patches[][2] = {
    {{7, 4, 3, 5}, {4, 2, 4, 5}},
    {{7, 4, 2, 4}, {4, 2, 2, 4}},
    {{7, 4, 1, 3}, {4, 2, 1, 3}},
};

/* For 3x3 in f32, where memory is the only limit, and more threads beat fewer loads. */
static const Patch short_plane_patch = {4, 4, 6, 6}, short_channels_last_patch = {4, 4, 3, 5};

typedef struct {
    bool channels_last;
    Patch patch;
    int channels, load, store; /* of an access */
    int64_t patches_down, patches_across;
} Plan;

static int64_t patches_along(const ConvAxis *axis, int outputs) {
    return ceil_div(axis->out, axis->dilation * outputs) * min_i64(axis->dilation, axis->out);
}

/* The elements from one of a patch's inputs or outputs to the next. */
static int64_t step_along(const ConvProblem *problem, const Tensor *tensor, int axis) {
    return problem->axes[axis].dilation * tensor->strides[CONV_SPACE + axis];
}

/* Patches that lie side by side in a plane are as wide as their accesses, so that a warp's stores leave no
 * gaps. A large filter has arithmetic enough to hide those. */
static void fit_columns(Plan *plan, const ConvProblem *problem, bool small_filter) {
    const ConvAxis *across = &problem->axes[WIDTH];
    int64_t widest = across->dilation == 1 ? MAX_PACKET_BYTES / dtype_size(problem->x.dtype) : 1;
    plan->store =
        (int)tensor_packet_width(&problem->out, CONV_SPACE + WIDTH, min_i64(widest, plan->patch.columns));
    if (small_filter) plan->patch.columns = plan->store;
    plan->load = (int)tensor_packet_width(&problem->x, CONV_SPACE + WIDTH,
                                          min_i64(widest, plan->patch.columns * across->stride));
}

static Plan plan_of(const ConvProblem *problem) {
    const ConvAxis *down = &problem->axes[HEIGHT], *across = &problem->axes[WIDTH];
    int64_t size = dtype_size(problem->x.dtype), side = max_i64(down->taps, across->taps);
    bool small_filter = side <= 3, strided = down->stride > 1 || across->stride > 1;
    Plan plan = {.channels_last = conv_is_channels_last(&problem->out), .channels = 1, .load = 1, .store = 1};
    plan.patch =
        (plan.channels_last ? channels_last_patches : plane_patches)[!small_filter + (side > 5)][strided];
    if (size == sizeof(float) && small_filter && !strided)
        plan.patch = plan.channels_last ? short_channels_last_patch : short_plane_patch;
    if (size == sizeof(double)) {
        plan.patch.columns /= 2;
        plan.patch.resident -= !small_filter;
    }
    int64_t rows = ceil_div(down->out, down->dilation);
    plan.patch.rows = (int)ceil_div(rows, ceil_div(rows, plan.patch.rows));

    if (!plan.channels_last) {
        fit_columns(&plan, problem, small_filter);
    } else if (size < (int64_t)sizeof(double) && small_filter && problem->filters == 1) {
        int64_t pair = tensor_packet_width(&problem->x, CONV_CHANNEL, 2);
        plan.channels = (int)tensor_packet_width(&problem->out, CONV_CHANNEL, pair);
    }
    plan.patches_down = patches_along(down, plan.patch.rows);
    plan.patches_across = patches_along(across, plan.patch.columns);
    return plan;
}

/* Blocks that divide the channels evenly, into whole sectors if they can: two blocks that write one sector
 * take far longer than one. */
static int64_t lanes_for(int64_t packets) {
    static const int preferred[] = {DEPTHWISE_MAX_LANES, 16, 24};
    for (int i = 0; i < COUNT_OF(preferred); i++)
        if (packets % preferred[i] == 0) return preferred[i];
    return packets <= DEPTHWISE_MAX_LANES ? packets : 16;
}

static Geometry geometry_of(const Plan *plan, const ConvProblem *problem) {
    int64_t patches = problem->batch * plan->patches_down * plan->patches_across;
    int64_t packets = problem->groups * problem->filters / plan->channels;
    if (!plan->channels_last)
        return (Geometry){.grid = {ceil_div(patches * packets, DEPTHWISE_THREADS)},
                          .block = {DEPTHWISE_THREADS}};
    int64_t lanes = lanes_for(packets), groups = DEPTHWISE_THREADS / lanes;
    return (Geometry){.grid = {ceil_div(packets, lanes) * ceil_div(patches, groups)},
                      .block = {lanes, groups}};
}

static bool axis_fits(const ConvProblem *problem, int index) {
    const ConvAxis *axis = &problem->axes[index];
    int64_t stride =
        max_i64(problem->x.strides[CONV_SPACE + index], problem->out.strides[CONV_SPACE + index]);
    return axis->taps <= MAX_TAPS && axis->stride <= MAX_STRIDE && axis->dilation <= MAX_DILATION &&
           max_i64(max_i64(axis->in, axis->out), axis->padding) <= MAX_SIZE &&
           stride <= INT32_MAX / axis->dilation;
}

static Status supports(const ConvProblem *problem, const int *params, const DeviceInfo *device) {
    const ConvAxis *depth = &problem->axes[DEPTH];
    if (params[TUNED_BM] || params[TUNED_BN] || params[TUNED_SPLITS])
        return fail(STATUS_UNSUPPORTED, "the depthwise kernels have no tiles to choose from");
    if (problem->channels != 1 || problem->groups == 1 || !dtype_is_float(problem->x.dtype))
        return fail(STATUS_UNSUPPORTED,
                    "the depthwise kernels need floats, and a group for each of several channels");
    if (depth->taps > 1 || depth->out > 1 || depth->padding > 0 || !axis_fits(problem, HEIGHT) ||
        !axis_fits(problem, WIDTH))
        return fail(STATUS_UNSUPPORTED,
                    "the depthwise kernels need at most two axes, of up to %d taps and a stride of %d",
                    MAX_TAPS, MAX_STRIDE);
    Plan plan = plan_of(problem);
    if (geometry_of(&plan, problem).grid[0] > INT32_MAX / DEPTHWISE_THREADS)
        return fail(STATUS_UNSUPPORTED, "the depthwise kernels count their threads in 32 bits");
    return STATUS_OK;
}

static Status launch_plan(const Context *context, const ConvProblem *problem, const Plan *plan) {
    const ConvAxis *down = &problem->axes[HEIGHT], *across = &problem->axes[WIDTH];
    const char *name = plan->channels_last ? "depthwise_channels_last" : "depthwise_planes";
    const char *file = plan->channels_last ? "conv/depthwise/channels_last.cu" : "conv/depthwise/planes.cu";
    char access[96];
    snprintf(access, sizeof access, "Access<%d, %d, %d, %d, %d, %d>", plan->channels, plan->load, plan->store,
             (int)(round_up(across->padding, plan->load) - across->padding),
             (int)step_along(problem, &problem->x, WIDTH), (int)step_along(problem, &problem->out, WIDTH));
    DepthwiseArgs args = {conv_args(problem), plan->patches_down, plan->patches_across};
    return launch(context, file, geometry_of(plan, problem), &args,
                  "%s<%s, Extent<%d, %d, %d>, Extent<%d, %d, %d>, %s, %d, %d>", name,
                  dtype_name(problem->x.dtype), (int)down->taps, (int)down->stride, plan->patch.rows,
                  (int)across->taps, (int)across->stride, plan->patch.columns, access, plan->patch.ahead,
                  plan->patch.resident);
}

static Status run(Context *context, const ConvProblem *given) {
    ConvProblem problem = *given;
    if (!tensor_is_contiguous(&given->w)) {
        TRY(context_tensor(context, given->w.shape, given->w.dtype, &problem.w));
        TRY(op_copy(&problem.w, &given->w));
    }
    Plan plan = plan_of(&problem);
    return launch_plan(context, &problem, &plan);
}

const ConvFamily conv_depthwise = {.supports = supports, .run = run};
