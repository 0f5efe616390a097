#include "ops/tile/dispatch.h"

#include "cuda/device.h"

Arithmetic arithmetic_of(DType dtype, Precision precision) {
    if (precision == PRECISION_SPLIT && dtype == DTYPE_F64) return OF_SPLIT_F64;
    if (precision != PRECISION_IEEE) return precision == PRECISION_SPLIT ? OF_SPLIT : OF_TF32;
    if (dtype_is_fp8(dtype)) return OF_FP8;
    if (dtype == DTYPE_F16 || dtype == DTYPE_BF16) return dtype == DTYPE_F16 ? OF_F16 : OF_BF16;
    return dtype == DTYPE_I8 ? OF_I8 : dtype == DTYPE_F32 ? OF_F32 : OF_F64;
}

const char *arithmetic_operand(DType dtype, Precision precision) {
    return precision == PRECISION_SPLIT ? "SplitF32" : dtype_name(dtype);
}

const char *major_name(bool k_major) {
    return k_major ? "MAJOR_K" : "MAJOR_MN";
}

bool tuned_asks_for_a_tile(const int *params) {
    return params[TUNED_BM] || params[TUNED_BN] || params[TUNED_SPLITS] || params[TUNED_CLUSTER_M] ||
           params[TUNED_CLUSTER_N] || params[TUNED_CLUSTER_K];
}

static DeviceInfo held_info(const DeviceInfo *device, int arch) {
    if (arch == 0) return *device;
    DeviceInfo typical = *cuda_typical_info(arch);
    typical.compute = arch;
    return device_held_to(device, &typical);
}

static bool is_eligible(const Family *family, Dispatch dispatch, const DeviceInfo *device) {
    return family->takes & dispatch.arithmetic && device_can(device, family->needs);
}

static bool solves(const Family *family, Dispatch dispatch, const int *params, const DeviceInfo *device) {
    return is_eligible(family, dispatch, device) &&
           (!family->supports || family->supports(dispatch.problem, params, device) == STATUS_OK);
}

Status dispatch_supports(Dispatch dispatch, const int *params, const DeviceInfo *device) {
    int arch = params[TUNED_ARCH], oldest = cuda_typical_info(0)->compute;
    if (arch != 0 && arch < oldest)
        return fail(STATUS_INVALID, "arch must be a compute capability from %d up, such as 80, got %d",
                    oldest, arch);
    if (!tuned_asks_for_a_tile(params)) return STATUS_OK;

    DeviceInfo held = held_info(device, arch);
    const Family *first = NULL;
    for (const Family *const *family = dispatch.families; *family; family++) {
        if (!(*family)->has_tiles || !is_eligible(*family, dispatch, &held)) continue;
        if (solves(*family, dispatch, params, &held)) return STATUS_OK;
        if (!first && !(*family)->is_shortcut) first = *family;
    }
    return first ? first->supports(dispatch.problem, params, &held)
                 : fail(STATUS_UNSUPPORTED, "tuned has no tiles for this dtype and precision on sm_%d",
                        held.compute);
}

/* A family that finds no memory has written no output. */
Status dispatch_run(Dispatch dispatch, Context *context) {
    const DeviceInfo *own = context->info, held = held_info(own, context->params[TUNED_ARCH]);
    context->info = &held;
    Status status = STATUS_NO_MEMORY;
    for (const Family *const *family = dispatch.families; *family && status == STATUS_NO_MEMORY; family++) {
        context_release(context);
        if (solves(*family, dispatch, context->params, &held))
            status = (*family)->run(context, dispatch.problem);
    }
    context->info = own;
    return status;
}

bool dispatch_leads(Dispatch dispatch, const DeviceInfo *device) {
    if (!device_can(device, IS_MEASURED)) return false;
    const Family *const *first = dispatch.families;
    while (!solves(*first, dispatch, (const int[MAX_PARAMS]){0}, device))
        first++;
    return !((*first)->trails && (*first)->trails(dispatch.problem));
}

Precision dispatch_precision(const Choice *choice, Precision precision, const DeviceInfo *device) {
    bool is_auto = !choice || !choice->impl;
    return is_auto && precision == PRECISION_SPLIT && !device_can(device, HAS_FAST_TENSOR_CORES)
               ? PRECISION_IEEE
               : precision;
}
