/* The tensor-core ladder: four kernels for f16 and bf16, each of which adds one idea to the one before. */
#include "core/util.h"
#include "core/view.h"
#include "kernels/gemm/tensor/args.h"
#include "ops/gemm/pack.h"
#include "ops/gemm/wgmma.h"

#include <stdio.h>

/* The places of the parameters. wgmma has no tile for a warp, so its stages come sooner. */
enum { BM, BN, WM, WN, STAGES, WGMMA_STAGES = WM };

enum {
    WARP_THREADS = 32,
    FRAGMENT = 16, /* the side of the matrices that a warp reads at once */
    MAX_THREADS = 512,
    MAX_WARP_SUMS = 64 * 64,
    MAX_BLOCK_SUMS = 128 * 256, /* half of a multiprocessor's registers */
    MAX_SIDE = 1 << 30,
    MAX_GRID_Y = 65535,
};

typedef struct {
    const char *name, *file;
    unsigned needs; /* Capability bits */
    bool is_wmma, has_stages;
} Lesson;

static const Lesson wmma = {.name = "wmma", .file = "gemm/tensor/wmma.cu", .is_wmma = true};
static const Lesson ldmatrix = {.name = "ldmatrix", .file = "gemm/tensor/ldmatrix.cu"};
static const Lesson cp_async = {
    .name = "cp_async", .file = "gemm/tensor/cp_async.cu", .needs = CAN_CP_ASYNC, .has_stages = true};
static const Lesson wgmma = {.name = "wgmma", .file = "gemm/tensor/wgmma.cu", .needs = CAN_WGMMA};

static Status check_problem(const Lesson *lesson, const GemmProblem *problem, const DeviceInfo *device) {
    DType dtype = problem->a.dtype;
    if (dtype != DTYPE_F16 && dtype != DTYPE_BF16)
        return fail(STATUS_UNSUPPORTED, "%s takes only f16 and bf16, got %s", lesson->name,
                    dtype_name(dtype));
    if (problem->out.dtype != dtype)
        return fail(STATUS_UNSUPPORTED, "%s gives only %s from such operands, not %s", lesson->name,
                    dtype_name(dtype), dtype_name(problem->out.dtype));
    if (!device_can(device, lesson->needs | (dtype == DTYPE_BF16 ? CAN_WIDE_MMA : 0)))
        return fail(STATUS_UNSUPPORTED, "%s in %s needs instructions that %s lacks", lesson->name,
                    dtype_name(dtype), device->arch);
    if (problem->m > MAX_SIDE || problem->n > MAX_SIDE || problem->k > MAX_SIDE)
        return fail(STATUS_UNSUPPORTED, "%s takes sizes up to 2^30", lesson->name);
    return STATUS_OK;
}

static Status check_shared(Geometry geometry, const DeviceInfo *device) {
    if (geometry.shared_bytes <= device->shared_per_block) return STATUS_OK;
    return fail(STATUS_UNSUPPORTED, "the tiles need %d bytes of shared memory, and a block has %d",
                (int)geometry.shared_bytes, device->shared_per_block);
}

static Geometry geometry_of(const Lesson *lesson, const int *params) {
    int64_t warps = (int64_t)(params[BM] / params[WM]) * (params[BN] / params[WN]);
    int64_t rows = (int64_t)(params[BM] + params[BN]) * (lesson->has_stages ? params[STAGES] : 1);
    int64_t wmma_bytes = rows * 2 * LESSON_PADDING + warps * FRAGMENT * FRAGMENT * dtype_size(DTYPE_F32);
    return (Geometry){.block = {warps * WARP_THREADS},
                      .shared_bytes = rows * LINE_BYTES + (lesson->is_wmma ? wmma_bytes : 0)};
}

static Status lesson_supports(const Lesson *lesson, const void *problem, const int *params,
                              const DeviceInfo *device) {
    TRY(check_problem(lesson, problem, device));
    int bm = params[BM], bn = params[BN], wm = params[WM], wn = params[WN];
    if (wm % FRAGMENT != 0 || wn % FRAGMENT != 0 || bm % wm != 0 || bn % wn != 0)
        return fail(STATUS_UNSUPPORTED, "wm x wn (%dx%d) must be multiples of %d that divide bm x bn (%dx%d)",
                    wm, wn, FRAGMENT, bm, bn);
    Geometry geometry = geometry_of(lesson, params);
    int threads = (int)geometry.block[0], rows_at_once = threads * CHUNK_BYTES / LINE_BYTES;
    if (wm * wn > MAX_WARP_SUMS || bm * bn > MAX_BLOCK_SUMS || threads > MAX_THREADS)
        return fail(STATUS_UNSUPPORTED, "%d threads with %d sums each are too many", threads,
                    wm * wn / WARP_THREADS);
    if (bm % rows_at_once != 0 || bn % rows_at_once != 0)
        return fail(STATUS_UNSUPPORTED, "%d threads copy %d rows at once, which must divide bm and bn",
                    threads, rows_at_once);
    return check_shared(geometry, device);
}

/* Makes k contiguous in both operands. `packed` is the problem of the copies, if there are any. */
static Status pack(Context *context, const GemmProblem *problem, PackedOperands *operands,
                   GemmProblem *packed) {
    TRY(gemm_reserve_operands(context, problem, (OperandReader){gemm_rows_are_chunks, TRANSPOSES_NOTHING},
                              operands));
    *packed = *problem;
    packed->a = operands->a.view;
    packed->b = operands->b.view;
    view_transpose(&packed->b, GEMM_ROW, GEMM_COLUMN);
    packed->a.strides[GEMM_BATCH] = gemm_operand_of(&operands->a).batch_stride;
    packed->b.strides[GEMM_BATCH] = gemm_operand_of(&operands->b).batch_stride;
    return gemm_pack_operands(context, problem, operands);
}

static Status lesson_run(const Lesson *lesson, Context *context, const GemmProblem *problem) {
    const int *params = context->params;
    PackedOperands operands;
    GemmProblem packed;
    TRY(pack(context, problem, &operands, &packed));
    GemmTiledKernel kernel = {
        .file = lesson->file, .bm = params[BM], .bn = params[BN], .geometry = geometry_of(lesson, params)};
    char stages[16] = "";
    if (lesson->has_stages) snprintf(stages, sizeof stages, ", %d", params[STAGES]);
    snprintf(kernel.name, sizeof kernel.name, "%s<%s, %d, %d, %d, %d%s>", lesson->name,
             dtype_name(problem->a.dtype), params[BM], params[BN], params[WM], params[WN], stages);
    return gemm_launch_tiles(context, &packed, &kernel);
}

static Geometry wgmma_geometry(const int *params) {
    int64_t stage_bytes = (int64_t)(params[BM] + params[BN]) * LINE_BYTES + 8; /* with its barrier */
    return (Geometry){.block = {(int64_t)params[BM] / STRIP_ROWS * WARP_THREADS},
                      .shared_bytes = params[WGMMA_STAGES] * stage_bytes};
}

static Status wgmma_supports(const void *data, const int *params, const DeviceInfo *device) {
    const GemmProblem *problem = data;
    int bm = params[BM], bn = params[BN];
    TRY(check_problem(&wgmma, problem, device));
    if ((bm != 64 && bm != 128) || bn < 64 || bn > 256 || bn % FRAGMENT != 0)
        return fail(STATUS_UNSUPPORTED,
                    "bm must be 64 or 128, and bn a multiple of 16 from 64 to 256, got %d and %d", bm, bn);
    if (problem->batch > MAX_GRID_Y)
        return fail(STATUS_UNSUPPORTED, "wgmma takes a batch of up to %d", MAX_GRID_Y);
    return check_shared(wgmma_geometry(params), device);
}

static Status wgmma_run(Context *context, const void *problem) {
    const int *params = context->params;
    PackedOperands operands;
    GemmProblem packed;
    TRY(pack(context, problem, &operands, &packed));
    LessonMaps args = {.gemm = gemm_args(&packed, 0)};
    TRY(wgmma_map_lines(&operands.a.view, params[BM], &args.a));
    TRY(wgmma_map_lines(&operands.b.view, params[BN], &args.b));
    Geometry geometry = wgmma_geometry(params);
    geometry.grid[0] = ceil_div(packed.m, params[BM]) * ceil_div(packed.n, params[BN]);
    geometry.grid[1] = packed.batch;
    return launch(context, wgmma.file, geometry, &args, "first_wgmma<%s, %d, %d, %d>",
                  dtype_name(packed.a.dtype), params[BM], params[BN], params[WGMMA_STAGES]);
}

static Status wmma_supports(const void *problem, const int *params, const DeviceInfo *device) {
    return lesson_supports(&wmma, problem, params, device);
}

static Status wmma_run(Context *context, const void *problem) {
    return lesson_run(&wmma, context, problem);
}

static Status ldmatrix_supports(const void *problem, const int *params, const DeviceInfo *device) {
    return lesson_supports(&ldmatrix, problem, params, device);
}

static Status ldmatrix_run(Context *context, const void *problem) {
    return lesson_run(&ldmatrix, context, problem);
}

static Status cp_async_supports(const void *problem, const int *params, const DeviceInfo *device) {
    return lesson_supports(&cp_async, problem, params, device);
}

static Status cp_async_run(Context *context, const void *problem) {
    return lesson_run(&cp_async, context, problem);
}

/* The ranges are wide, so that a sweep meets "unsupported" and its reason rather than an error. */
static const Param warp_params[] = {
    {"bm", 128, 1, 1024}, {"bn", 128, 1, 1024}, {"wm", 64, 1, 1024}, {"wn", 64, 1, 1024}, {0}};
static const Param cp_async_params[] = {{"bm", 128, 1, 1024}, {"bn", 128, 1, 1024}, {"wm", 64, 1, 1024},
                                        {"wn", 64, 1, 1024},  {"stages", 3, 2, 16}, {0}};
static const Param wgmma_params[] = {{"bm", 128, 1, 1024}, {"bn", 256, 1, 1024}, {"stages", 4, 2, 16}, {0}};

const Impl gemm_wmma = {.name = "wmma",
                        .devices = DEVICE_CUDA,
                        .params = warp_params,
                        .supports = wmma_supports,
                        .run = wmma_run};
const Impl gemm_ldmatrix = {.name = "ldmatrix",
                            .devices = DEVICE_CUDA,
                            .params = warp_params,
                            .supports = ldmatrix_supports,
                            .run = ldmatrix_run};
const Impl gemm_cp_async = {.name = "cp_async",
                            .devices = DEVICE_CUDA,
                            .params = cp_async_params,
                            .supports = cp_async_supports,
                            .run = cp_async_run};
const Impl gemm_first_wgmma = {.name = "wgmma",
                               .devices = DEVICE_CUDA,
                               .params = wgmma_params,
                               .supports = wgmma_supports,
                               .run = wgmma_run};
