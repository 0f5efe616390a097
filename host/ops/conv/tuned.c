/* Gives each problem to the fastest of our kernels that takes it. */
#include "ops/conv/tuned.h"

#include "ops/gemm/tuned.h"

/* In order of preference. */
static const ConvFamily *const families[] = {
    &conv_depthwise_tiles,
    &conv_depthwise_whole_planes,
    &conv_depthwise_global,
    &conv_pointwise,
    &conv_wgmma,
    &conv_gathered,
    NULL,
};

bool conv_asks_for_a_tile(const int *params) {
    return params[TUNED_BM] || params[TUNED_BN] || params[TUNED_SPLITS];
}

static const ConvFamily *family_for(const ConvProblem *problem, const int *params, const DeviceInfo *device) {
    const ConvFamily *const *family = families;
    while (*family && (*family)->supports(problem, params, device) != STATUS_OK)
        family++;
    return *family;
}

bool conv_tuned_leads(const ConvProblem *problem, const DeviceInfo *device) {
    const ConvFamily *family = family_for(problem, (int[MAX_PARAMS]){0}, device);
    return device->compute == 90 && family && !(family->trails && family->trails(problem));
}

/* Left to itself tuned takes everything. Parameters ask for a particular tile, and if no family has it, the
 * usual one for the dtype says why. */
static Status supports(const void *data, const int *params, const DeviceInfo *device) {
    const ConvProblem *problem = data;
    if (!conv_asks_for_a_tile(params) || family_for(problem, params, device)) return STATUS_OK;
    bool exact = dtype_size(problem->x.dtype) >= 4 && problem->precision == PRECISION_IEEE;
    return (exact ? &conv_gathered : &conv_wgmma)->supports(problem, params, device);
}

static Status run(Context *context, const void *problem) {
    const ConvFamily *family = family_for(problem, context->params, &context->device->info);
    Status status = family ? family->run(context, problem) : STATUS_UNSUPPORTED;
    /* With no room for packed operands, the kernel that needs none still serves. */
    return !family || status == STATUS_NO_MEMORY ? conv_direct_run(context, problem) : status;
}

static const Param params[] = {
    [TUNED_BM] = {"bm", 0, 0, 1024},
    [TUNED_BN] = {"bn", 0, 0, 1024},
    [TUNED_SPLITS] = {"splits", 0, 0, 1024},
    {0},
};

const Impl conv_tuned = {
    .name = "tuned", .devices = DEVICE_CUDA, .params = params, .supports = supports, .run = run};
