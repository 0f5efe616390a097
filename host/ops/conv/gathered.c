/* tuned's f64 and f32 kernels, in which threads gather the implicit matrix for one of gemm's main loops. */
#include "core/util.h"
#include "ops/conv/implicit.h"
#include "ops/conv/tuned.h"
#include "ops/gemm/tiles.h"

/* Shares measured on an H100. Gathering costs more than loading filters, so wide tiles gain. The f64 tiles
 * all fit a multiprocessor twice, as a lone block cannot hide its gathering. */
static const TileShape mma_shapes[] = {
    {64, 128, 16, 8, 8, 3, 2, 0.88, 0.78}, {128, 64, 16, 8, 8, 3, 2, 0.87, 0.76},
    {64, 64, 16, 4, 8, 3, 3, 0.82, 0.68},  {128, 32, 16, 4, 8, 3, 2, 0.62, 0.5},
    {32, 64, 16, 4, 4, 6, 2, 0.58, 0.55},  {128, 16, 16, 4, 4, 4, 2, 0.38, 0.33},
};

static const TileShape fma_shapes[] = {
    {128, 128, 16, 8, 16, 3, 2, 0.76, 0.68}, {128, 64, 16, 8, 8, 3, 3, 0.68, 0.58},
    {64, 64, 16, 8, 4, 3, 4, 0.62, 0.52},    {128, 32, 16, 8, 4, 4, 4, 0.52, 0.42},
    {64, 128, 16, 8, 8, 3, 3, 0.7, 0.6},
};

static const TileSet mma_tiles = {.type = "MmaTile",
                                  .dtype = DTYPE_F64,
                                  .shapes = mma_shapes,
                                  .count = COUNT_OF(mma_shapes),
                                  .stage_elements = mma_stage_elements};
static const TileSet fma_tiles = {.type = "FmaTile",
                                  .dtype = DTYPE_F32,
                                  .shapes = fma_shapes,
                                  .count = COUNT_OF(fma_shapes),
                                  .stage_elements = fma_stage_elements};

/* With precision "split", f32 that comes here is summed in f64. That is no slower, and errs less. */
static const TileSet *tiles_for(const ConvProblem *problem, const DeviceInfo *device) {
    bool widened = problem->precision == PRECISION_SPLIT && device->compute == 90;
    return problem->x.dtype == DTYPE_F64 || widened ? &mma_tiles : &fma_tiles;
}

static Status supports(const ConvProblem *problem, const int *params, const DeviceInfo *device) {
    DType dtype = problem->x.dtype;
    if (!(dtype == DTYPE_F64 && device->compute >= 90) && !(dtype == DTYPE_F32 && device->compute >= 80))
        return fail(STATUS_UNSUPPORTED, "tuned has no tiles for %s on %s", dtype_name(dtype), device->arch);
    TRY(implicit_supports(problem));
    GemmProblem sizes = implicit_sizes(problem);
    return tiles_support(tiles_for(problem, device), &sizes, params, device);
}

static Status launch_tiles(const Context *context, const ConvProblem *problem, const TileSet *tiles,
                           const TilePlan *plan, const ImplicitArgs *args, bool channels_last) {
    const char *layout = channels_last ? "true" : "false";
    if (tiles == &fma_tiles)
        return launch(context, "conv/fma.cu", plan->geometry, args, "fma_conv<%s, %s>", plan->arguments,
                      layout);
    bool x_pairs = channels_last ? conv_has_packets(&problem->x, CONV_CHANNEL, problem->channels)
                                 : conv_is_pointwise(problem) && conv_planes_have_runs(problem->x, 2);
    bool w_pairs = args->depth % 2 == 0 && (uintptr_t)tensor_data(&problem->w) % CONV_PACKET_BYTES == 0;
    return launch(context, "conv/mma.cu", plan->geometry, args, "mma_conv<%s, %s, %d, %d, %s>",
                  plan->arguments, layout, x_pairs ? 2 : 1, w_pairs ? 2 : 1, dtype_name(problem->x.dtype));
}

static Status run(Context *context, const ConvProblem *given) {
    ConvProblem problem = *given;
    GemmProblem sizes = implicit_sizes(&problem);
    /* With one position in a sample, only the channels are contiguous. */
    bool channels_last =
        conv_is_channels_last(&problem.x) || (problem.channels > 1 && conv_is_dense(&problem.x, true));
    const TileSet *tiles = tiles_for(&problem, &context->device->info);
    TilePlan plan;
    TRY(conv_pack_filters(context, &problem, channels_last));
    TRY(tiles_plan(context, tiles, &sizes, &plan));

    ImplicitArgs args = implicit_args(&problem, plan.schedule, channels_last);
    TRY(launch_tiles(context, &problem, tiles, &plan, &args, channels_last));
    return implicit_add_partials(context, &args, plan.cost, tiles->dtype, problem.out.dtype);
}

static bool is_plain_gemm(const ConvProblem *problem) {
    return conv_is_pointwise(problem) && problem->groups == 1 && !problem->bias.storage &&
           conv_has_packets(&problem->x, CONV_CHANNEL, problem->channels);
}

/* cuDNN has tensor cores for TF32 and for a plain f64 gemm, and its f32 beats a tile that narrow groups leave
 * nearly empty. */
static bool trails(const ConvProblem *problem) {
    if (problem->precision == PRECISION_TF32) return true;
    if (problem->x.dtype == DTYPE_F64) return is_plain_gemm(problem) && problem->channels >= 256;
    return problem->groups > 1 && problem->filters < 16;
}

const ConvFamily conv_gathered = {.supports = supports, .run = run, .trails = trails};
