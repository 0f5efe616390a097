/* tuned's kernels on Hopper's tensor cores: what they take, and their launch. */
#include "ops/gemm/wgmma.h"

#include "core/util.h"
#include "cuda/tensor_map.h"
#include "ops/gemm/tuned.h"

enum {
    MAX_SIDE = 1 << 30, /* the TMA's coordinates are i32 */
    SECTOR_BYTES = 32,
};

static WgmmaShape shape_of(const GemmProblem *problem) {
    return (WgmmaShape){problem->batch,
                        problem->m,
                        problem->n,
                        problem->k,
                        .in_bytes = (int)dtype_size(problem->a.dtype),
                        .out_bytes = (int)dtype_size(problem->out.dtype),
                        .split = problem->options.precision == PRECISION_SPLIT};
}

Status gemm_wgmma_supports(const GemmProblem *problem, const int *params, const DeviceInfo *device) {
    DType dtype = problem->a.dtype;
    if (device->compute != 90)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles for %s need sm_90a, got %s", dtype_name(dtype),
                    device->arch);
    if (problem->m > MAX_SIDE || problem->n > MAX_SIDE || problem->k > MAX_SIDE)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles for %s need sizes up to 2^30", dtype_name(dtype));
    WgmmaShape shape = shape_of(problem);
    return wgmma_plan_exists(&shape, params);
}

/* Splitting moves each operand three times, and TF32 may have to turn one, which only enough products for
 * each element repay. A split product is off by about 1e-7 at any depth. An f32 sum passes that at a depth of
 * 64 or so, but with too few outputs to fill the GPU a plain gemm sums in pieces, and errs less. */
bool gemm_wgmma_pays(const GemmProblem *problem) {
    enum {
        MIN_TF32_REUSE = 48,
        MIN_SPLIT_REUSE = 128,
        MIN_SPLIT_DEPTH = 128,
        MIN_SPLIT_OUTPUTS = 1000 * 1000
    };
    int64_t reuse = problem->m * problem->n / (problem->m + problem->n);
    if (problem->options.precision == PRECISION_SPLIT)
        return reuse >= MIN_SPLIT_REUSE && problem->k >= MIN_SPLIT_DEPTH &&
               tensor_count(&problem->out) >= MIN_SPLIT_OUTPUTS;
    return reuse >= MIN_TF32_REUSE ||
           (problem->a.strides[GEMM_COLUMN] == 1 && problem->b.strides[GEMM_ROW] == 1);
}

Straddle wgmma_straddles(const Tensor *view, int rows) {
    uintptr_t starts =
        (uintptr_t)tensor_data(view) | (uintptr_t)(view->strides[rows] * dtype_size(view->dtype));
    return starts % SECTOR_BYTES       ? STRADDLES_SECTORS
           : starts % WGMMA_LINE_BYTES ? STRADDLES_LINES
                                       : STRADDLES_NOTHING;
}

bool wgmma_writable(const Tensor *out) {
    return wgmma_addressable(out) &&
           out->shape.sizes[GEMM_COLUMN] * dtype_size(out->dtype) % TENSOR_MAP_ALIGNMENT == 0;
}

Status wgmma_map_lines(const Tensor *matrices, int lines, TensorMap *map) {
    int64_t box[] = {1, lines, WGMMA_LINE_BYTES / dtype_size(matrices->dtype)};
    return tensor_map_encode(matrices, box, WGMMA_LINE_BYTES, map);
}

/* The boxes are those of kernels/gemm/wgmma/loader.cuh. */
static Status map_operand(const WgmmaOperand *operand, Precision precision, int width, int sharers,
                          TensorMap *map) {
    int lines = (operand->k_major ? width : WGMMA_PANEL_LINES) / sharers;
    if (precision != PRECISION_TF32) return wgmma_map_lines(&operand->view, lines, map);
    int64_t box[] = {1, lines, WGMMA_LINE_BYTES / sizeof(float)};
    return tensor_map_encode_tf32(&operand->view, box, WGMMA_LINE_BYTES, map);
}

static const char *major_of(const WgmmaOperand *operand) {
    return operand->k_major ? "MAJOR_K" : "MAJOR_MN";
}

static Status multiply(const Context *context, const GemmProblem *problem, const WgmmaPlan *plan,
                       const WgmmaOperands *operands, const ScheduledGemmArgs *work, const Tensor *bias) {
    const Tensor *out = &problem->out;
    int64_t size = dtype_size(out->dtype);
    WgmmaArgs args = {.work = *work,
                      .a_rows = operands->jobs.a.magnitudes,
                      .b_columns = operands->jobs.b.magnitudes,
                      .bias = bias ? tensor_data(bias) : NULL,
                      .bias_stride = bias ? bias->strides[0] : 0,
                      .streams_c = tensor_count(out) * size > context->device->info.l2_bytes / 2};
    bool tma_out = wgmma_writable(out);
    Precision precision = problem->options.precision;
    TRY(map_operand(&operands->a, precision, plan->bm, plan->cluster_n, &args.a));
    TRY(map_operand(&operands->b, precision, plan->bn, plan->cluster_m, &args.b));
    if (tma_out) TRY(wgmma_map_lines(out, WGMMA_WARP_ROWS, &args.c));

    return launch(context, "gemm/wgmma.cu", plan->geometry, &args,
                  "wgmma_gemm<%s, WgmmaTile<%d, %d, %d, %d, %d, %s, %s>, %s, %s, %s>",
                  precision == PRECISION_SPLIT ? "SplitF32" : dtype_name(problem->a.dtype), plan->bm,
                  plan->bn, plan->stages, plan->cluster_m, plan->cluster_n, major_of(&operands->a),
                  major_of(&operands->b), tma_out ? "true" : "false",
                  problem->options.beta != 0 ? "true" : "false", bias ? "true" : "false");
}

Status gemm_wgmma_run_with_bias(Context *context, const GemmProblem *problem, const Tensor *bias) {
    WgmmaOperands operands;
    TRY(wgmma_reserve_operands(context, problem, &operands));
    WgmmaShape shape = shape_of(problem);
    shape.b_k_major = operands.b.k_major;
    shape.a_straddles = wgmma_straddles(&operands.a.view, GEMM_ROW);
    shape.b_straddles = wgmma_straddles(&operands.b.view, GEMM_ROW);
    shape.early = operands.jobs.a.tiles || operands.jobs.b.tiles;
    shape.dram_bytes = (tensor_count(&operands.a.view) + tensor_count(&operands.b.view)) * shape.in_bytes +
                       tensor_count(&problem->out) * shape.out_bytes;
    WgmmaPlan plan = wgmma_plan(&shape, context->params, &context->device->info);
    ScheduledGemmArgs work = {gemm_args(problem, 0), plan.schedule};
    TRY(gemm_reserve_partials(context, plan.cluster_tile, &work.schedule));

    TRY(wgmma_pack_operands(context, problem, &operands));
    TRY(multiply(context, problem, &plan, &operands, &work, bias));
    DType out = problem->out.dtype;
    return gemm_add_partials(context, &work, plan.cluster_tile, out == DTYPE_I32 ? out : DTYPE_F32, out);
}

Status gemm_wgmma_run(Context *context, const GemmProblem *problem) {
    return gemm_wgmma_run_with_bias(context, problem, NULL);
}
