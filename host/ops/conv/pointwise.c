/* tuned's 16-bit 1x1 layers in NCHW. Each sample is a gemm as it stands, w times its channels x positions, so
 * x needs no packed copy and the TMA can write whole lines of out. */
#include "core/view.h"
#include "ops/conv/tuned.h"
#include "ops/gemm/tuned.h"
#include "ops/gemm/wgmma.h"

enum { FEWEST_POSITIONS = 64 }; /* in a sample: a tile is no narrower, and cannot go on into the next */

/* False if strides cannot express the operands as matrices. */
static bool as_gemm(const ConvProblem *problem, GemmProblem *gemm) {
    Tensor x = problem->x, w = problem->w, out = problem->out;
    int64_t positions = conv_positions(problem) / problem->batch;
    if (!view_reshape(&w, (Shape){2, {problem->filters, problem->channels}}) ||
        !view_reshape(&x, (Shape){3, {problem->batch, problem->channels, positions}}) ||
        !view_reshape(&out, (Shape){3, {problem->batch, problem->filters, positions}}))
        return false;
    *gemm = gemm_describe(&out, &w, &x, (GemmOptions){.alpha = 1});
    return true;
}

static Status supports(const ConvProblem *problem, const int *params, const DeviceInfo *device) {
    GemmProblem gemm;
    if (dtype_size(problem->x.dtype) != 2 || problem->groups > 1 || !conv_is_pointwise(problem) ||
        !as_gemm(problem, &gemm) || gemm.n < FEWEST_POSITIONS || !wgmma_addressable(&gemm.b) ||
        !wgmma_writable(&gemm.out))
        return fail(STATUS_UNSUPPORTED,
                    "the convolution is no gemm of 16-bit planes that the TMA can address");
    return gemm_wgmma_supports(&gemm, params, device);
}

static Status run(Context *context, const ConvProblem *problem) {
    GemmProblem gemm;
    as_gemm(problem, &gemm);
    return gemm_wgmma_run_with_bias(context, &gemm, problem->bias.storage ? &problem->bias : NULL);
}

/* cuDNN has narrower tiles for few filters. */
static bool trails(const ConvProblem *problem) {
    return problem->filters < 32;
}

const ConvFamily conv_pointwise = {.supports = supports, .run = run, .trails = trails};
