/* Which operands the tensor cores read in place, and packed copies of the others. */
#include "core/util.h"
#include "core/view.h"
#include "cuda/tensor_map.h"
#include "ops/gemm/wgmma.h"
#include "ops/map/map.h"

static bool splits(const GemmProblem *problem) {
    return problem->options.precision == PRECISION_SPLIT;
}

bool wgmma_addressable(const Tensor *matrices) {
    const int64_t *sizes = matrices->shape.sizes, *strides = matrices->strides;
    int64_t unit = TENSOR_MAP_ALIGNMENT / dtype_size(matrices->dtype);
    return (uintptr_t)tensor_data(matrices) % TENSOR_MAP_ALIGNMENT == 0 && strides[GEMM_COLUMN] == 1 &&
           (sizes[GEMM_ROW] == 1 || (strides[GEMM_ROW] > 0 && strides[GEMM_ROW] % unit == 0)) &&
           strides[GEMM_BATCH] % unit == 0;
}

/* `rows` is batch x rows x depth. */
static Status reserve(Context *context, Tensor rows, bool split, WgmmaOperand *operand, PackJob *job) {
    if (rows.strides[GEMM_BATCH] == 0) rows.shape.sizes[GEMM_BATCH] = 1;
    int64_t size = dtype_size(rows.dtype);
    Tensor turned = rows;
    view_transpose(&turned, GEMM_ROW, GEMM_COLUMN);
    bool k_major = wgmma_addressable(&rows);
    if (!split && (k_major || (size == 2 && wgmma_addressable(&turned)))) {
        *operand = (WgmmaOperand){k_major ? rows : turned, k_major};
        return STATUS_OK;
    }

    /* Rows start on lines of the cache, unless they are so short that this would waste much. */
    Shape shape = rows.shape;
    int64_t depth = shape.sizes[GEMM_COLUMN];
    int64_t unit = split || depth * size > WGMMA_LINE_BYTES ? WGMMA_LINE_BYTES : TENSOR_MAP_ALIGNMENT;
    shape.sizes[GEMM_COLUMN] = round_up(depth, unit / size);
    int64_t tiles = shape.sizes[GEMM_BATCH] * ceil_div(shape.sizes[GEMM_ROW], PACK_ROWS) *
                    ceil_div(depth, PACK_DEPTH(size));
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

static int64_t row_count(const WgmmaOperand *operand) {
    return operand->view.shape.sizes[GEMM_BATCH] * operand->view.shape.sizes[GEMM_ROW];
}

Status wgmma_reserve_operands(Context *context, const GemmProblem *problem, WgmmaOperands *operands) {
    *operands = (WgmmaOperands){0};
    Tensor columns = problem->b;
    view_transpose(&columns, GEMM_ROW, GEMM_COLUMN);
    TRY(reserve(context, problem->a, splits(problem), &operands->a, &operands->jobs.a));
    TRY(reserve(context, columns, splits(problem), &operands->b, &operands->jobs.b));
    if (!splits(problem)) return STATUS_OK;

    Shape shape = {1, {row_count(&operands->a) + row_count(&operands->b)}};
    _Static_assert(sizeof(Magnitudes) == sizeof(uint64_t), "a u64 holds a row's magnitudes");
    TRY(context_tensor(context, shape, DTYPE_U64, &operands->magnitudes));
    operands->jobs.a.magnitudes = tensor_data(&operands->magnitudes);
    operands->jobs.b.magnitudes = operands->jobs.a.magnitudes + row_count(&operands->a);
    return STATUS_OK;
}

Status wgmma_pack_operands(const Context *context, const GemmProblem *problem,
                           const WgmmaOperands *operands) {
    static const char FILE_NAME[] = "gemm/wgmma_pack.cu";
    const PackArgs *jobs = &operands->jobs;
    Geometry geometry = {.grid = {jobs->a.tiles + jobs->b.tiles}, .block = {PACK_THREADS}};
    if (geometry.grid[0] == 0) return STATUS_OK;
    if (!splits(problem))
        return launch(context, FILE_NAME, geometry, jobs, "pack<%s>",
                      dtype_name(dtype_bits(problem->a.dtype)));
    TRY(op_fill(&operands->magnitudes, (Value){0}));
    geometry.early = true;
    TRY(launch(context, FILE_NAME, geometry, jobs, "measure_rows"));
    return launch(context, FILE_NAME, geometry, jobs, "split_rows");
}
