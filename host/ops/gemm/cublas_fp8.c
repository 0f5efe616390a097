#include "ops/gemm/cublas_fp8.h"

#include "core/util.h"

enum { ALIGNMENT = 16 };

static CublasScaling scaling_of(const Tensor *scale, int64_t lines) {
    if (!scale->storage) return SCALING_TENSOR;
    int64_t own_lines = scale->shape.sizes[GEMM_ROW];
    if (scale->shape.sizes[GEMM_COLUMN] > 1)
        return own_lines == lines ? SCALING_LINE_BLOCKS : SCALING_SQUARE_BLOCKS;
    return own_lines == 1 ? SCALING_TENSOR : own_lines == lines ? SCALING_LINES : SCALING_SQUARE_BLOCKS;
}

/* With one line, or one block of k, a scale is of several kinds at once. This is the one that suits its
 * partner. */
static CublasScaling beside(CublasScaling partner, const Tensor *scale, int64_t lines, int64_t k) {
    bool has_each_line = scale->storage && scale->shape.sizes[GEMM_ROW] == lines;
    if (has_each_line && partner == SCALING_SQUARE_BLOCKS && k <= SCALE_BLOCK) return SCALING_LINE_BLOCKS;
    CublasScaling own = scaling_of(scale, lines);
    return has_each_line && partner == SCALING_LINES && own == SCALING_TENSOR ? SCALING_LINES : own;
}

CublasScalings cublas_scalings(const GemmProblem *problem) {
    const Tensor *a = &problem->options.scale_a, *b = &problem->options.scale_b;
    return (CublasScalings){beside(scaling_of(b, problem->n), a, problem->m, problem->k),
                            beside(scaling_of(a, problem->m), b, problem->n, problem->k)};
}

static bool go_together(CublasScaling a, CublasScaling b) {
    if (a == SCALING_TENSOR || a == SCALING_LINES) return b == a;
    return b == SCALING_LINE_BLOCKS || (a == SCALING_LINE_BLOCKS && b == SCALING_SQUARE_BLOCKS);
}

static bool has_stride(const Tensor *scale, int dim, int64_t stride) {
    return scale->shape.sizes[dim] == 1 || scale->strides[dim] == stride;
}

static Status check_scale(const GemmProblem *problem, const Tensor *scale, int64_t lines,
                          CublasScaling scaling) {
    if (scale->storage && problem->batch > 1 && (scaling != SCALING_TENSOR || scale->strides[GEMM_BATCH]))
        return fail(STATUS_UNSUPPORTED, "cuBLAS takes only one scale for each operand of a batch");
    if (scaling == SCALING_TENSOR) return STATUS_OK;
    if ((uintptr_t)tensor_data(scale) % ALIGNMENT != 0)
        return fail(STATUS_UNSUPPORTED, "cuBLAS needs scales that start at multiples of %d bytes", ALIGNMENT);
    if (scaling != SCALING_SQUARE_BLOCKS)
        return has_stride(scale, GEMM_ROW, 1) && has_stride(scale, GEMM_COLUMN, lines)
                   ? STATUS_OK
                   : fail(STATUS_UNSUPPORTED, "cuBLAS needs the scales of a's rows to be contiguous along m, "
                                              "and those of b's columns along n, with no padding");
    int64_t blocks = ceil_div(problem->k, SCALE_BLOCK);
    if (scale->shape.sizes[GEMM_ROW] == ceil_div(lines, SCALE_BLOCK) &&
        scale->shape.sizes[GEMM_COLUMN] == blocks && has_stride(scale, GEMM_COLUMN, 1) &&
        has_stride(scale, GEMM_ROW, round_up(blocks, 4)))
        return STATUS_OK;
    return fail(STATUS_UNSUPPORTED,
                "cuBLAS needs a scale for every square block, contiguous along k and padded "
                "to a multiple of 4 there");
}

static Status check_scales(const GemmProblem *problem, const DeviceInfo *device) {
    const Tensor *scale_a = &problem->options.scale_a, *scale_b = &problem->options.scale_b;
    CublasScalings scalings = cublas_scalings(problem);
    if (!go_together(scalings.a, scalings.b))
        return fail(STATUS_UNSUPPORTED,
                    "cuBLAS needs both scales to be for the tensor, for rows and columns, or "
                    "for blocks, of which only one may be square");
    if (scalings.a != SCALING_TENSOR && device->compute != 90)
        return fail(STATUS_UNSUPPORTED, "cuBLAS has scales for rows, columns and blocks only on sm_90");
    TRY(check_scale(problem, scale_a, problem->m, scalings.a));
    return check_scale(problem, scale_b, problem->n, scalings.b);
}

Status cublas_fp8_supports(const VendorGemm *gemm, const DeviceInfo *device) {
    const GemmProblem *problem = &gemm->problem;
    bool takes_any_order = device->compute >= 100 && device->compute < 120;
    if (device->compute < 89) return fail(STATUS_UNSUPPORTED, "cuBLAS has fp8 from sm_89 on");
    if (problem->a.dtype == DTYPE_E5M2 && problem->b.dtype == DTYPE_E5M2)
        return fail(STATUS_UNSUPPORTED, "cuBLAS cannot multiply e5m2 by e5m2");
    if (!takes_any_order && (gemm->a.by_columns || !gemm->b.by_columns))
        return fail(STATUS_UNSUPPORTED, "cuBLAS needs k to be contiguous in both fp8 operands");
    if (!vendor_is_aligned(&problem->a, gemm->a, ALIGNMENT) ||
        !vendor_is_aligned(&problem->b, gemm->b, ALIGNMENT) ||
        !vendor_is_aligned(&problem->out, gemm->out, ALIGNMENT))
        return fail(STATUS_UNSUPPORTED,
                    "cuBLAS needs the rows of an fp8 product to start at multiples of %d bytes", ALIGNMENT);
    return check_scales(problem, device);
}
