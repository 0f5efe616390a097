/* Gives each problem to the fastest of our kernels that takes it. */
#include "ops/conv/tuned.h"

/* In order of preference. */
static const ConvFamily *const families[] = {
    NULL,
};

static const ConvFamily *family_for(const ConvProblem *problem, const int *params, const DeviceInfo *device) {
    const ConvFamily *const *family = families;
    while (*family && (*family)->supports(problem, params, device) != STATUS_OK)
        family++;
    return *family;
}

static Status run(Context *context, const void *problem) {
    const ConvFamily *family = family_for(problem, context->params, &context->device->info);
    return family ? family->run(context, problem) : conv_direct_run(context, problem);
}

const Impl conv_tuned = {.name = "tuned", .devices = DEVICE_CUDA, .run = run};
