/* tuned's kernels on Hopper's tensor cores: what they take, and their launch. */
#include "ops/gemm/wgmma.h"

#include "core/util.h"
#include "core/view.h"
#include "cuda/tensor_map.h"
#include "ops/gemm/pack.h"
#include "ops/gemm/tuned.h"
#include "ops/tile/costs.h"

enum {
    MAX_SIDE = 1 << 30, /* the TMA's coordinates are i32 */
    PREFETCHED_STEPS = 2,
    PREFETCHED_BYTES = 1 << 20, /* more would hold up the first loads */
};

static WgmmaScaling scaling_of(const GemmProblem *problem) {
    GemmArgs args = gemm_args(problem, 0);
    if (args.scale_b.block_stride && args.scale_b.line_stride && args.scale_b.line_shift == 0)
        return WGMMA_SCALES_COLUMNS;
    return args.scale_a.block_stride || args.scale_b.block_stride ? WGMMA_SCALES_STAGES : WGMMA_SCALES_TOTALS;
}

static Tensor transposed(Tensor matrices) {
    view_transpose(&matrices, GEMM_ROW, GEMM_COLUMN);
    return matrices;
}

/* Whether the TMA can read batch x rows x depth only with its rows contiguous. */
static bool lies_across(Tensor matrices) {
    Tensor turned = transposed(matrices);
    return !gemm_rows_are_aligned(&matrices) && gemm_rows_are_aligned(&turned);
}

/* In TF32 only `a` can be read across k. So the operands change places if that leaves less to pack, and the
 * results are written by columns. */
static WgmmaOutput output_of(const GemmProblem *problem) {
    if (!gemm_rows_are_chunks(&problem->out)) return WGMMA_OUT_ELEMENTS;
    bool swaps = problem->options.precision == PRECISION_TF32 && problem->options.beta == 0 &&
                 lies_across(transposed(problem->b)) && (!lies_across(problem->a) || problem->m < problem->n);
    return swaps ? WGMMA_OUT_COLUMNS : WGMMA_OUT_ROWS;
}

static GemmProblem oriented(const GemmProblem *problem) {
    return output_of(problem) == WGMMA_OUT_COLUMNS ? gemm_transposed(problem) : *problem;
}

static WgmmaShape shape_of(const GemmProblem *problem) {
    bool split = problem->options.precision == PRECISION_SPLIT;
    int in_bytes = (int)dtype_size(problem->a.dtype), out_bytes = (int)dtype_size(problem->out.dtype);
    return (WgmmaShape){problem->batch,
                        problem->m,
                        problem->n,
                        problem->k,
                        .in_bytes = in_bytes,
                        .out_bytes = out_bytes,
                        .split = split,
                        .fp8 = dtype_is_fp8(problem->a.dtype),
                        .scaling = scaling_of(problem),
                        .a_k_major = split || in_bytes == 1 || !lies_across(problem->a),
                        .overwrites = problem->options.beta == 0 && !split && out_bytes > 1};
}

static const OperandReader reader = {gemm_rows_are_aligned, TRANSPOSES_HALVES_AND_TF32_A};

bool gemm_wgmma_packs(const GemmProblem *problem) {
    GemmProblem turned = oriented(problem);
    return gemm_needs_packing(&turned, reader);
}

Status gemm_wgmma_supports(const void *data, const int *params, const DeviceInfo *device) {
    GemmProblem problem = oriented(data);
    if (gemm_needs_packing(&problem, reader)) TRY(gemm_packing_pays(data, params));
    if (problem.m > MAX_SIDE || problem.n > MAX_SIDE || problem.k > MAX_SIDE)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles for %s need sizes up to 2^30",
                    dtype_name(problem.a.dtype));
    WgmmaShape shape = shape_of(&problem);
    return wgmma_plan_exists(&shape, params);
}

Straddle wgmma_straddles(const Tensor *view, int rows) {
    uintptr_t starts =
        (uintptr_t)tensor_data(view) | (uintptr_t)(view->strides[rows] * dtype_size(view->dtype));
    return starts % SECTOR_BYTES ? STRADDLES_SECTORS
           : starts % LINE_BYTES ? STRADDLES_LINES
                                 : STRADDLES_NOTHING;
}

Status wgmma_map_lines(const Tensor *matrices, int lines, TensorMap *map) {
    int64_t box[] = {1, lines, LINE_BYTES / dtype_size(matrices->dtype)};
    return tensor_map_encode(matrices, box, LINE_BYTES, map);
}

/* The boxes are those of kernels/tile/wgmma/loader.cuh. */
static Status map_operand(const PackedOperand *operand, Precision precision, uint32_t lines, int sharers,
                          TensorMap *map) {
    int64_t bk = LINE_BYTES / dtype_size(operand->view.dtype);
    int64_t box[] = {1, (operand->k_major ? lines : bk) / sharers, bk};
    return precision == PRECISION_TF32 ? tensor_map_encode_tf32(&operand->view, box, LINE_BYTES, map)
                                       : tensor_map_encode(&operand->view, box, LINE_BYTES, map);
}

static Status map_output(const Tensor *out, WgmmaOutput output, TensorMap *map) {
    Tensor columns = transposed(*out);
    if (output == WGMMA_OUT_COLUMNS)
        return tensor_map_encode(&columns, (int64_t[]){1, 32, STRIP_ROWS}, STRIP_ROWS * sizeof(float), map);
    return output == WGMMA_OUT_ROWS ? wgmma_map_lines(out, STRIP_ROWS, map) : STATUS_OK;
}

static WgmmaPrefetch first_lines(const PackedOperand *operand, int64_t depth, int64_t part_depth) {
    const Tensor *view = &operand->view;
    int64_t size = dtype_size(view->dtype), pitch = view->strides[GEMM_ROW] * size;
    int64_t rows = operand->k_major ? view->shape.sizes[GEMM_ROW] : depth;
    WgmmaPrefetch lines = {.data = tensor_data(view),
                           .pitch = pitch,
                           .row_bytes = (operand->k_major ? depth : view->shape.sizes[GEMM_COLUMN]) * size,
                           .part_bytes = part_depth * (operand->k_major ? size : pitch)};
    while ((int64_t)LINE_BYTES << lines.shift < lines.row_bytes)
        lines.shift++;
    lines.count = (uint32_t)(rows << lines.shift);
    return lines;
}

static void plan_prefetches(const GemmProblem *problem, const PackedOperands *operands, WgmmaArgs *args) {
    const WgmmaSetup *setup = &args->setup;
    if (problem->batch > 1 || problem->skip) return;
    int64_t steps = PREFETCHED_BYTES / ((problem->m + problem->n) * setup->parts * LINE_BYTES);
    steps = min_i64(max_i64(steps, 1), PREFETCHED_STEPS);
    int64_t last_depth = problem->k - (int64_t)(setup->parts - 1) * setup->part_depth;
    int64_t depth = min_i64(steps * LINE_BYTES / dtype_size(problem->a.dtype), last_depth);
    if (depth <= 0) return;
    if (!operands->jobs.a.tiles) args->prefetches[0] = first_lines(&operands->a, depth, setup->part_depth);
    if (!operands->jobs.b.tiles) args->prefetches[1] = first_lines(&operands->b, depth, setup->part_depth);
}

/* Of results that are too large to stay in L2. Smaller ones reach DRAM only after the kernel has ended. */
static int64_t streamed_bytes(const Tensor *out, const DeviceInfo *device) {
    int64_t bytes = tensor_count(out) * dtype_size(out->dtype);
    return bytes > device->l2_bytes / 2 ? bytes : 0;
}

static Status multiply(const Context *context, const GemmProblem *problem, WgmmaOutput output,
                       const WgmmaShape *shape, const WgmmaPlan *plan, const PackedOperands *operands,
                       const ScheduledGemmArgs *work) {
    static const char *const output_names[] = {"WGMMA_OUT_ROWS", "WGMMA_OUT_COLUMNS", "WGMMA_OUT_ELEMENTS"};
    static const char *const scaling_names[] = {"", ", WGMMA_SCALES_STAGES", ", WGMMA_SCALES_COLUMNS"};
    const Tensor *out = &problem->out;
    WgmmaArgs args = {.setup = plan->setup,
                      .work = *work,
                      .finish = gemm_finish_args(problem, operands),
                      .streams_c = streamed_bytes(out, context->info) > 0};
    if (plan->jobs != WGMMA_MANY_JOBS) plan_prefetches(problem, operands, &args);
    args.setup.a_repeats = !work->gemm.a.batch_stride;
    args.setup.b_repeats = !work->gemm.b.batch_stride;
    Precision precision = problem->options.precision;
    TRY(map_operand(&operands->a, precision, plan->setup.a_lines, plan->cluster_n, &args.a));
    TRY(map_operand(&operands->b, precision, plan->setup.b_lines, plan->cluster_m, &args.b));
    TRY(map_output(out, output, &args.c));

    return launch(context, "gemm/wgmma.cu", plan->geometry, &args, "wgmma_gemm<%s, %s, %s, %s, %s, %s%s>",
                  precision == PRECISION_SPLIT ? "SplitF32" : gemm_elements(problem), dtype_name(out->dtype),
                  wgmma_tile_name(shape, plan).text, output_names[output],
                  problem->options.beta != 0 ? "true" : "false", args.finish.bias ? "true" : "false",
                  scaling_names[scaling_of(problem)]);
}

Status gemm_wgmma_run(Context *context, const void *data) {
    WgmmaOutput output = output_of(data);
    const GemmProblem turned = oriented(data), *problem = &turned;
    PackedOperands operands;
    TRY(gemm_reserve_operands(context, problem, reader, &operands));
    WgmmaShape shape = shape_of(problem);
    shape.b_k_major = operands.b.k_major;
    shape.a_straddles = wgmma_straddles(&operands.a.view, GEMM_ROW);
    shape.b_straddles = wgmma_straddles(&operands.b.view, GEMM_ROW);
    shape.early = operands.jobs.a.tiles || operands.jobs.b.tiles || problem->skip;
    shape.dram_bytes = (tensor_count(&operands.a.view) + tensor_count(&operands.b.view)) * shape.in_bytes +
                       streamed_bytes(&problem->out, context->info);
    WgmmaPlan plan = wgmma_plan(&shape, context->params, context->info);
    TRY(costs_offer(1e-9 * plan.nanoseconds));
    TRY(wgmma_prepare(context, &shape, &plan));
    ScheduledGemmArgs work = {gemm_args(problem, 0), plan.schedule};

    TRY(gemm_pack_operands(context, problem, &operands));
    TRY(multiply(context, problem, output, &shape, &plan, &operands, &work));
    DType out = problem->out.dtype;
    return gemm_add_partials(context, &work, plan.cluster_tile, dtype_of_sums(problem->a.dtype), out);
}
