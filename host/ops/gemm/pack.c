#include "ops/gemm/pack.h"

#include "core/util.h"
#include "core/view.h"
#include "ops/tile/dispatch.h"

static bool splits(const GemmProblem *problem) {
    return problem->options.precision == PRECISION_SPLIT;
}

bool gemm_rows_are_aligned(const Tensor *matrices) {
    const int64_t *sizes = matrices->shape.sizes, *strides = matrices->strides;
    int64_t unit = CHUNK_BYTES / dtype_size(matrices->dtype);
    return (uintptr_t)tensor_data(matrices) % CHUNK_BYTES == 0 && strides[GEMM_COLUMN] == 1 &&
           (sizes[GEMM_ROW] == 1 || (strides[GEMM_ROW] > 0 && strides[GEMM_ROW] % unit == 0)) &&
           strides[GEMM_BATCH] % unit == 0;
}

bool gemm_rows_are_chunks(const Tensor *matrices) {
    return gemm_rows_are_aligned(matrices) &&
           matrices->shape.sizes[GEMM_COLUMN] * dtype_size(matrices->dtype) % CHUNK_BYTES == 0;
}

/* An operand as batch x rows x depth: a, or the transpose of b. */
static Tensor rows_of(const GemmProblem *problem, bool of_b) {
    Tensor rows = of_b ? problem->b : problem->a;
    if (of_b) view_transpose(&rows, GEMM_ROW, GEMM_COLUMN);
    if (rows.strides[GEMM_BATCH] == 0) rows.shape.sizes[GEMM_BATCH] = 1;
    return rows;
}

static bool reads_across_k(OperandReader reader, DType dtype, bool of_b) {
    if (dtype_size(dtype) == 2) return reader.transposes >= TRANSPOSES_HALVES;
    return dtype == DTYPE_F32 && !of_b && reader.transposes == TRANSPOSES_HALVES_AND_TF32_A;
}

/* Whether the kernel can read an operand where it is. If so, `operand` says how. */
static bool read_in_place(const GemmProblem *problem, OperandReader reader, bool of_b,
                          PackedOperand *operand) {
    if (splits(problem)) return false;
    *operand = (PackedOperand){rows_of(problem, of_b), true};
    if (reader.is_readable(&operand->view)) return true;
    view_transpose(&operand->view, GEMM_ROW, GEMM_COLUMN);
    operand->k_major = false;
    return reads_across_k(reader, problem->a.dtype, of_b) && reader.is_readable(&operand->view);
}

bool gemm_needs_packing(const GemmProblem *problem, OperandReader reader) {
    PackedOperand operand;
    return !read_in_place(problem, reader, false, &operand) ||
           !read_in_place(problem, reader, true, &operand);
}

static Status reserve(Context *context, const GemmProblem *problem, OperandReader reader, bool of_b,
                      PackedOperand *operand, PackJob *job) {
    if (read_in_place(problem, reader, of_b, operand)) return STATUS_OK;
    Tensor rows = rows_of(problem, of_b);
    int64_t size = dtype_size(rows.dtype);
    bool split = splits(problem);

    /* Rows start on lines of the cache, unless they are so short that this would waste much. */
    Shape shape = rows.shape;
    int64_t depth = shape.sizes[GEMM_COLUMN];
    int64_t unit = split || depth * size > LINE_BYTES ? LINE_BYTES : CHUNK_BYTES;
    shape.sizes[GEMM_COLUMN] = round_up(depth, unit / size);
    int64_t tiles = shape.sizes[GEMM_BATCH] * ceil_div(shape.sizes[GEMM_ROW], split ? BAND_ROWS : PACK_ROWS) *
                    (split ? 1 : ceil_div(depth, PACK_DEPTH(size)));
    if (tiles > INT32_MAX / 2) return fail(STATUS_NO_MEMORY, "a packed operand would be too large");
    TRY(context_tensor(context, shape, rows.dtype, &operand->view));
    operand->k_major = true;
    *job = (PackJob){.from = {tensor_data(&rows), rows.strides[GEMM_ROW], rows.strides[GEMM_COLUMN],
                              rows.strides[GEMM_BATCH]},
                     .to = tensor_data(&operand->view),
                     .rows = shape.sizes[GEMM_ROW],
                     .depth = depth,
                     .pitch = shape.sizes[GEMM_COLUMN],
                     .tiles = (uint32_t)tiles};
    return STATUS_OK;
}

static int64_t row_count(const PackedOperand *operand) {
    return operand->view.shape.sizes[GEMM_BATCH] * operand->view.shape.sizes[GEMM_ROW];
}

Status gemm_reserve_operands(Context *context, const GemmProblem *problem, OperandReader reader,
                             PackedOperands *operands) {
    *operands = (PackedOperands){0};
    TRY(reserve(context, problem, reader, false, &operands->a, &operands->jobs.a));
    TRY(reserve(context, problem, reader, true, &operands->b, &operands->jobs.b));
    if (!splits(problem)) return STATUS_OK;

    Shape shape = {1, {row_count(&operands->a) + row_count(&operands->b)}};
    _Static_assert(sizeof(Magnitudes) == sizeof(uint64_t), "a u64 holds a row's magnitudes");
    TRY(context_tensor(context, shape, DTYPE_U64, &operands->magnitudes));
    operands->jobs.doubts = problem->doubts;
    operands->jobs.batch = problem->batch;
    operands->jobs.a.magnitudes = tensor_data(&operands->magnitudes);
    operands->jobs.b.magnitudes = operands->jobs.a.magnitudes + row_count(&operands->a);
    return STATUS_OK;
}

/* A band of rows goes to as few blocks as can hold it, and a block takes as few registers as it needs. */
static Status split_operands(const Context *context, const PackArgs *jobs) {
    enum { MOST_STEPS = 8, MOST_BLOCKS = 8 };
    int64_t steps = ceil_div(jobs->a.depth, BAND_STEP);
    int64_t blocks =
        device_can(context->info, CAN_WGMMA) ? min_i64(ceil_div(steps, MOST_STEPS), MOST_BLOCKS) : 1;
    Geometry bands = {.grid = {(jobs->a.tiles + jobs->b.tiles) * blocks},
                      .block = {PACK_THREADS},
                      .cluster = {blocks > 1 ? blocks : 0}};
    TRY(launch(context, "gemm/split/halves.cu", bands, jobs, "split_rows<%d, %d>", (int)blocks,
               (int)min_i64(power_of_two_above(steps), MOST_STEPS)));
    Geometry probes = {.grid = {PROBES}, .block = {PACK_THREADS}, .early = true};
    return launch(context, "gemm/split/probe.cu", probes, jobs, "probe_sums");
}

Status gemm_pack_operands(const Context *context, const GemmProblem *problem,
                          const PackedOperands *operands) {
    const PackArgs *jobs = &operands->jobs;
    if (splits(problem)) return split_operands(context, jobs);
    Geometry geometry = {.grid = {jobs->a.tiles + jobs->b.tiles}, .block = {PACK_THREADS}};
    if (geometry.grid[0] == 0) return STATUS_OK;
    return launch(context, "gemm/pack.cu", geometry, jobs, "pack<%s>",
                  dtype_name(dtype_bits(problem->a.dtype)));
}

GemmOperand gemm_operand_of(const PackedOperand *operand) {
    const Tensor *view = &operand->view;
    int64_t pitch = view->strides[GEMM_ROW];
    return (GemmOperand){.data = tensor_data(view),
                         .row_stride = operand->k_major ? pitch : 1,
                         .column_stride = operand->k_major ? 1 : pitch,
                         .batch_stride = view->shape.sizes[GEMM_BATCH] > 1 ? view->strides[GEMM_BATCH] : 0};
}

FinishArgs gemm_finish_args(const GemmProblem *problem, const PackedOperands *operands) {
    return (FinishArgs){.a_rows = operands->jobs.a.magnitudes,
                        .b_columns = operands->jobs.b.magnitudes,
                        .bias = problem->bias.storage ? tensor_data(&problem->bias) : NULL,
                        .bias_stride = problem->bias.strides[0]};
}

/* Splitting copies each operand, and TF32 may have to transpose one, which only enough products
 * for each element repay. A split product is off by about 1e-7 at any depth. An f32 sum passes that at a
 * depth of 64 or so. With too few outputs to fill the GPU a plain gemm sums in pieces, which must be as deep.
 */
static bool f32_pays(const GemmProblem *problem) {
    enum {
        MIN_TF32_REUSE = 48,
        MIN_SPLIT_REUSE = 128,
        MIN_SPLIT_DEPTH = 128,
        MIN_SPLIT_OUTPUTS = 1000 * 1000,
        MIN_DEEP_REUSE = 192, /* or with fewer outputs, these two */
        MIN_DEEP_PRODUCTS = 1 << 29,
    };
    int64_t reuse = problem->m * problem->n / (problem->m + problem->n);
    int64_t outputs = tensor_count(&problem->out);
    if (problem->options.precision == PRECISION_SPLIT)
        return reuse >= MIN_SPLIT_REUSE && problem->k >= MIN_SPLIT_DEPTH &&
               (outputs >= MIN_SPLIT_OUTPUTS ||
                (reuse >= MIN_DEEP_REUSE && problem->k >= MIN_DEEP_PRODUCTS / outputs));
    return reuse >= MIN_TF32_REUSE ||
           (problem->a.strides[GEMM_COLUMN] == 1 && problem->b.strides[GEMM_ROW] == 1);
}

Status gemm_packing_pays(const GemmProblem *problem, const int *params) {
    if (problem->a.dtype != DTYPE_F32 || tuned_asks_for_a_tile(params) || f32_pays(problem)) return STATUS_OK;
    return fail(STATUS_UNSUPPORTED, "packing the operands would cost more than it saves");
}
