/* The baseline on the GPU: the fastest of cublasGemmEx and cuBLASLt's proposals, timed once and remembered.
 */
#include "ops/gemm/cublas_fp8.h"
#include "ops/search.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* cuBLAS's forms of precision "split". Older headers lack the compute types' names. */
typedef struct {
    const char *name;
    cublasComputeType_t compute;
    int first_version;
    int first_gpu, last_gpu; /* compute capabilities */
} Emulation;

static const Emulation *emulation_of(const GemmProblem *problem) {
    static const Emulation of_f32 = {"BF16x9", 78, 120900, 100, 103};
    static const Emulation of_f64 = {"fixed-point", 79, 130100, 80, 129};
    if (problem->options.precision != PRECISION_SPLIT) return NULL;
    return problem->a.dtype == DTYPE_F64 ? &of_f64 : &of_f32;
}

static Status supports(const void *data, const int *params, const DeviceInfo *device) {
    const GemmProblem *problem = data;
    const Emulation *emulation = emulation_of(problem);
    if (emulation && (device->compute < emulation->first_gpu || device->compute > emulation->last_gpu))
        return fail(
            STATUS_UNSUPPORTED,
            "cuBLAS has no precision \"split\" for %s on sm_%d: its %s emulation is for sm_%d to sm_%d",
            dtype_name(problem->a.dtype), device->compute, emulation->name, emulation->first_gpu,
            emulation->last_gpu);
    if (problem->batch > INT_MAX) return fail(STATUS_UNSUPPORTED, "cuBLAS needs a batch below 2^31");
    VendorGemm gemm;
    TRY(vendor_gemm(problem, &gemm));
    if (dtype_is_fp8(problem->a.dtype)) return cublas_fp8_supports(&gemm, device);
    if (problem->a.dtype == DTYPE_I8 &&
        !(vendor_is_aligned(&gemm.problem.a, gemm.a, 4) && vendor_is_aligned(&gemm.problem.b, gemm.b, 4)))
        return fail(STATUS_UNSUPPORTED,
                    "cuBLAS needs the rows of i8 operands to start at multiples of 4 bytes");
    return STATUS_OK;
}

static cublasComputeType_t compute_type(const GemmProblem *problem) {
    if (emulation_of(problem)) return emulation_of(problem)->compute;
    if (problem->a.dtype == DTYPE_F64) return CUBLAS_COMPUTE_64F;
    if (problem->a.dtype == DTYPE_I8) return CUBLAS_COMPUTE_32I;
    return problem->options.precision == PRECISION_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

static CublasScalar scalar(double value, DType sum) {
    if (sum == DTYPE_F64) return (CublasScalar){.f64 = value};
    return sum == DTYPE_I32 ? (CublasScalar){.i32 = (int32_t)value} : (CublasScalar){.f32 = (float)value};
}

static CublasMatrix matrix_of(const Tensor *tensor, BlasLayout layout) {
    return (CublasMatrix){.batch_stride = tensor->strides[GEMM_BATCH],
                          .type = cublas_type(tensor->dtype),
                          .operation = layout.by_columns ? CUBLAS_OP_T : CUBLAS_OP_N,
                          .leading = layout.leading,
                          .alignment = vendor_alignment(tensor)};
}

static CublasCall call_of(const VendorGemm *gemm, Device *device) {
    const GemmProblem *problem = &gemm->problem;
    const Tensor *a = &problem->a, *b = &problem->b, *out = &problem->out;
    const Tensor *scale_a = &problem->options.scale_a, *scale_b = &problem->options.scale_b;
    DType sum = dtype_of_sums(a->dtype);
    CublasScalings scalings = cublas_scalings(problem);
    return (CublasCall){
        .form = {.matrices = {matrix_of(b, gemm->b), matrix_of(a, gemm->a), matrix_of(out, gemm->out)},
                 .m = (int)problem->n,
                 .n = (int)problem->m,
                 .k = (int)problem->k,
                 .batch = (int)problem->batch,
                 .compute = compute_type(problem),
                 .sum = cublas_type(sum),
                 .scalings = {scalings.b, scalings.a},
                 .reads_c = problem->options.beta != 0,
                 .ordinal = device->ordinal},
        .device = device,
        .data = {tensor_data(b), tensor_data(a), tensor_data(out)},
        .scales = {scale_b->storage ? tensor_data(scale_b) : NULL,
                   scale_a->storage ? tensor_data(scale_a) : NULL},
        .alpha = scalar(problem->options.alpha, sum),
        .beta = scalar(problem->options.beta, sum),
    };
}

typedef struct {
    CublasCall call;
    CublasPlan plans[1 + CUBLAS_MAX_PROPOSALS];
} Candidates;

static Status run_candidate(const void *owner, int candidate, void *workspace) {
    const Candidates *candidates = owner;
    return cublas_execute(&candidates->call, &candidates->plans[candidate], workspace);
}

/* Points the call at a copy of `out` that is aligned as `out` is. */
static Status write_to_copy(Context *context, const Tensor *out, CublasCall *call) {
    int64_t elements = 1;
    for (int d = 0; d < out->shape.rank; d++)
        elements += (out->shape.sizes[d] - 1) * out->strides[d];
    int64_t bytes = elements * dtype_size(out->dtype);
    void *copy = NULL;
    TRY(context_workspace(context, bytes + VENDOR_MAX_ALIGNMENT, &copy));
    call->data[CUBLAS_C] = (char *)copy + (uintptr_t)tensor_data(out) % VENDOR_MAX_ALIGNMENT;
    return call->device->calls->copy(call->device, call->data[CUBLAS_C], tensor_data(out), bytes, false);
}

/* Replaces `plan` if a proposal is faster. */
static Status find_plan(Context *context, const CublasCall *call, const Tensor *out, CublasPlan *plan) {
    Candidates candidates = {*call, {*plan}};
    Search search = {.device = call->device, .run = run_candidate, .owner = &candidates};
    TRY(cublas_propose(call, search_workspace_limit(call->device), candidates.plans + 1, &search.count));
    search.count++;
    for (int i = 0; i < search.count; i++)
        search.workspace_bytes[i] = candidates.plans[i].workspace_bytes;
    if (call->form.reads_c) TRY(write_to_copy(context, out, &candidates.call));
    int winner = 0;
    TRY(search_fastest(&search, &winner));
    if (winner >= 0) *plan = candidates.plans[winner];
    return STATUS_OK;
}

typedef struct {
    CublasForm form; /* first, so that a form can be looked up */
    CublasPlan plan;
} Entry;

static void *entries;

static int compare(const void *left, const void *right) {
    return memcmp(left, right, sizeof(CublasForm));
}

static Status remember(const CublasForm *form, const CublasPlan *plan) {
    Entry *entry = malloc(sizeof *entry);
    if (entry) *entry = (Entry){*form, *plan};
    if (entry && tsearch(entry, &entries, compare)) return STATUS_OK;
    free(entry);
    return out_of_host_memory();
}

/* The plan that needs no search. cublasGemmEx takes no fp8. */
static Status first_choice(const GemmProblem *problem, const CublasCall *call, CublasPlan *plan) {
    CublasPlan plans[CUBLAS_MAX_PROPOSALS] = {{.is_plain = true, .workspace_bytes = CUBLAS_WORKSPACE_BYTES}};
    int count = 1;
    if (dtype_is_fp8(problem->a.dtype)) TRY(cublas_propose(call, CUBLAS_WORKSPACE_BYTES, plans, &count));
    *plan = plans[0];
    return count > 0 ? STATUS_OK
                     : fail(STATUS_UNSUPPORTED, "cuBLAS has no kernel for these sizes and scales");
}

/* cuBLASLt scales integers only by 0 and 1. */
static bool needs_plain_call(const GemmProblem *problem) {
    const GemmOptions *options = &problem->options;
    return problem->a.dtype == DTYPE_I8 &&
           (options->alpha != 1 || (options->beta != 0 && options->beta != 1));
}

/* A search waits for the device, so a graph that is being recorded cannot have one. "auto" is spared it, and
 * without the memory for it the first choice must do. */
static Status choose_plan(Context *context, const GemmProblem *problem, const CublasCall *call,
                          CublasPlan *plan) {
    Entry *const *found = tfind(&call->form, &entries, compare);
    if (found && !needs_plain_call(problem)) {
        *plan = (*found)->plan;
        return STATUS_OK;
    }
    TRY(first_choice(problem, call, plan));
    if (needs_plain_call(problem) || context->is_auto || context->device->recording) return STATUS_OK;
    Status status = find_plan(context, call, &problem->out, plan);
    context_release(context);
    if (status == STATUS_OK) return remember(&call->form, plan);
    return status == STATUS_NO_MEMORY ? STATUS_OK : status;
}

static Status run(Context *context, const void *data) {
    const GemmProblem *problem = data;
    const Emulation *emulation = emulation_of(problem);
    TRY(cublas_open());
    if (emulation) TRY(cublas_require(emulation->first_version, "precision \"split\""));
    VendorGemm gemm;
    TRY(vendor_gemm(problem, &gemm));
    CublasCall call = call_of(&gemm, context->device);
    if (call.form.scalings[CUBLAS_A] != SCALING_TENSOR)
        TRY(cublas_require(120900, "scales for rows, columns and blocks"));
    CublasPlan plan;
    TRY(choose_plan(context, problem, &call, &plan));
    void *workspace = NULL;
    TRY(context_workspace(context, plan.workspace_bytes, &workspace));
    return cublas_execute(&call, &plan, workspace);
}

const Impl gemm_cublas = {
    .name = "cublas", .devices = DEVICE_CUDA, .vendor = true, .supports = supports, .run = run};
