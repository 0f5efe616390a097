/* The f32 ladder: six kernels, each of which adds one idea to the one before. */
#include "core/util.h"
#include "ops/gemm/problem.h"

#include <inttypes.h>
#include <stdio.h>

/* A step's parameters are the first few of these. */
enum { BM, BN, BK, TM, TN, SIZE_COUNT };

enum {
    SINGLE_BLOCK_SIDE = 32,
    MAX_THREADS = 1024,
    MAX_THREAD_SUMS = 256,   /* a thread has 255 registers */
    MAX_THREAD_COPIES = 128, /* a step's loads are unrolled, and more would take minutes to compile */
};

typedef struct {
    const char *name, *file;
    int size_count;
    int packet;  /* floats an access */
    int buffers; /* pairs of shared tiles */
} Step;

typedef struct {
    int64_t bm, bn, bk, tm, tn;
    int64_t threads, shared_bytes;
} Tiling;

static Tiling tiling_of(const Step *step, const int *params) {
    int sizes[SIZE_COUNT] = {[TM] = 1, [TN] = 1};
    for (int i = 0; i < step->size_count; i++)
        sizes[i] = params[i];
    Tiling t = {.bm = sizes[BM], .bn = sizes[BN], .bk = sizes[BK], .tm = sizes[TM], .tn = sizes[TN]};
    int64_t padding = step->packet > 1 ? GEMM_TILE_PADDING : 0;
    t.threads = (t.bm / t.tm) * (t.bn / t.tn);
    t.shared_bytes = step->buffers * t.bk * (t.bm + padding + t.bn) * dtype_size(DTYPE_F32);
    return t;
}

static Status check_tiling(Tiling t, int packet, const DeviceInfo *device) {
    if (t.bm % t.tm != 0 || t.bn % t.tn != 0)
        return fail(STATUS_UNSUPPORTED,
                    "tm x tn (%" PRId64 "x%" PRId64 ") must divide bm x bn (%" PRId64 "x%" PRId64 ")", t.tm,
                    t.tn, t.bm, t.bn);
    if (t.bk % packet != 0 || t.tm % packet != 0 || t.tn % packet != 0)
        return fail(STATUS_UNSUPPORTED,
                    "bk, tm and tn must be multiples of %d, got %" PRId64 ", %" PRId64 " and %" PRId64,
                    packet, t.bk, t.tm, t.tn);
    if (t.threads > MAX_THREADS)
        return fail(STATUS_UNSUPPORTED, "the tile needs %" PRId64 " threads, and a block has at most %d",
                    t.threads, MAX_THREADS);
    if (t.tm * t.tn > MAX_THREAD_SUMS)
        return fail(STATUS_UNSUPPORTED, "tm x tn is %" PRId64 " sums a thread, and at most %d are allowed",
                    t.tm * t.tn, MAX_THREAD_SUMS);
    if (t.shared_bytes > device->shared_per_block)
        return fail(STATUS_UNSUPPORTED,
                    "the tiles need %" PRId64 " bytes of shared memory, and a block has %d", t.shared_bytes,
                    device->shared_per_block);
    int64_t copies = ceil_div(t.bk * (t.bm + t.bn), t.threads * packet);
    if (copies > MAX_THREAD_COPIES)
        return fail(STATUS_UNSUPPORTED,
                    "each thread would make %" PRId64 " loads a step, and at most %d are allowed", copies,
                    MAX_THREAD_COPIES);
    return STATUS_OK;
}

static Status check_plain_f32(const GemmProblem *problem, const char *name) {
    if (problem->a.dtype != DTYPE_F32)
        return fail(STATUS_UNSUPPORTED, "%s takes only f32, got %s", name, dtype_name(problem->a.dtype));
    if (problem->options.precision != PRECISION_IEEE)
        return fail(STATUS_UNSUPPORTED, "%s has no precision \"%s\"", name,
                    precision_names[problem->options.precision]);
    return STATUS_OK;
}

static Status step_supports(const Step *step, const void *problem, const int *params,
                            const DeviceInfo *device) {
    TRY(check_plain_f32(problem, step->name));
    return check_tiling(tiling_of(step, params), step->packet, device);
}

static Status step_run(const Step *step, const Context *context, const void *problem) {
    Tiling tiling = tiling_of(step, context->params);
    GemmTiledKernel kernel = {.file = step->file, .bm = tiling.bm, .bn = tiling.bn};
    kernel.geometry = (Geometry){.block = {tiling.threads}, .shared_bytes = tiling.shared_bytes};
    size_t length = snprintf(kernel.name, sizeof kernel.name, "%s<", step->name);
    for (int i = 0; i < step->size_count; i++)
        length += snprintf(kernel.name + length, sizeof kernel.name - length, "%d%s", context->params[i],
                           i + 1 < step->size_count ? ", " : ">");
    return gemm_launch_tiles(context, problem, &kernel);
}

static Status single_block_supports(const void *data, const int *params, const DeviceInfo *device) {
    const GemmProblem *problem = data;
    TRY(check_plain_f32(problem, "single_block"));
    if (problem->m <= SINGLE_BLOCK_SIDE && problem->n <= SINGLE_BLOCK_SIDE) return STATUS_OK;
    return fail(STATUS_UNSUPPORTED,
                "one block computes at most %dx%d, and the result is %" PRId64 "x%" PRId64, SINGLE_BLOCK_SIDE,
                SINGLE_BLOCK_SIDE, problem->m, problem->n);
}

static Status single_block_run(Context *context, const void *data) {
    const GemmProblem *problem = data;
    GemmTiledKernel kernel = {.file = "gemm/single_block.cu",
                              .name = "single_block",
                              .bm = problem->m,
                              .bn = problem->n,
                              .geometry.block = {problem->n, problem->m}};
    return gemm_launch_tiles(context, problem, &kernel);
}

const Impl gemm_single_block = {.name = "single_block",
                                .devices = DEVICE_CUDA,
                                .supports = single_block_supports,
                                .run = single_block_run};

/* Defines `symbol`, the entry of the kernel `step` in kernels/gemm/`step`.cu. The rest are its Params. */
#define LADDER_STEP(symbol, step, packet, buffers, ...)                                                  \
    static const Param step##_params[] = {__VA_ARGS__, {0}};                                             \
    static const Step step = {#step, "gemm/" #step ".cu", COUNT_OF(step##_params) - 1, packet, buffers}; \
    static Status step##_supports(const void *problem, const int *params, const DeviceInfo *device) {    \
        return step_supports(&(step), problem, params, device);                                          \
    }                                                                                                    \
    static Status step##_run(Context *context, const void *problem) {                                    \
        return step_run(&(step), context, problem);                                                      \
    }                                                                                                    \
    const Impl symbol = {.name = #step,                                                                  \
                         .devices = DEVICE_CUDA,                                                         \
                         .params = step##_params,                                                        \
                         .supports = step##_supports,                                                    \
                         .run = step##_run}

/* The ranges are wide, so that a sweep meets "unsupported" and its reason rather than an error. */
#define SIZE(size, value, most) \
    { .name = (size), .preset = (value), .min = 1, .max = (most) }
#define BLOCK(bm, bn) SIZE("bm", bm, 1024), SIZE("bn", bn, 1024)
#define DEPTH(bk) SIZE("bk", bk, 128)
#define THREAD(tm, tn) SIZE("tm", tm, 64), SIZE("tn", tn, 64)

LADDER_STEP(gemm_naive, naive, 1, 0, BLOCK(8, 32));
LADDER_STEP(gemm_block_tile, block_tile, 1, 1, BLOCK(32, 32), DEPTH(32));
LADDER_STEP(gemm_thread_tile, thread_tile, 1, 1, BLOCK(128, 128), DEPTH(16), THREAD(8, 8));
LADDER_STEP(gemm_vectorized, vectorized, 4, 1, BLOCK(128, 128), DEPTH(8), THREAD(8, 8));
LADDER_STEP(gemm_double_buffer, double_buffer, 4, 2, BLOCK(128, 128), DEPTH(8), THREAD(8, 8));
