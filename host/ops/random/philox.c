/* A block at a time, by the arithmetic of kernels/random/sample.h on both devices. */
#include "core/util.h"
#include "kernels/random/sample.h"
#include "ops/launch.h"
#include "ops/random/problem.h"

/* Stores the elements from `index` on, a run along the last dimension at a time. */
static void store_values(const DrawArgs *args, DType dtype, const Value *values, int64_t index,
                         int64_t count) {
    const DrawLayout *layout = &args->layout;
    int64_t length = layout->sizes[layout->rank - 1], stride = layout->strides[layout->rank - 1];
    for (int64_t end = index + count; index < end;) {
        int64_t run = min_i64(end - index, length - index % length);
        char *first = (char *)args->out + layout_offset(layout, index) * dtype_size(dtype);
        values_store(values, dtype, first, stride, run);
        values += run;
        index += run;
    }
}

/* Plain x86-64 has no fused multiply-add, and would call the C library for each. */
#ifdef __x86_64__
#define CLONED_FOR_FMA __attribute__((target_clones("fma", "default")))
#else
#define CLONED_FOR_FMA
#endif

CLONED_FOR_FMA static void make_values(const RandomProblem *problem, const DrawArgs *args, int64_t first,
                                       int64_t end, Value *values) {
    int per_block = PHILOX_WORDS / problem->width;
    for (int64_t number = first; number < end; number++) {
        Sample samples[PHILOX_WORDS] = {0};
        PhiloxBlock block = philox_block(&args->key, args->first_block + number);
        sample_block(problem->distribution, problem->width, &args->params, block, samples);
        for (int i = 0; i < per_block; i++)
            values++->u = samples[i].integer;
    }
}

static Status run_cpu(Context *context, const void *opaque) {
    enum { CHUNK = 128 }; /* blocks */
    const RandomProblem *problem = opaque;
    DrawArgs args = random_args(problem);
    DType dtype = problem->out.dtype;
    int64_t blocks = random_block_count(problem), per_block = PHILOX_WORDS / problem->width;
    for (int64_t first = 0, index = 0; first < blocks; first += CHUNK) {
        Value values[CHUNK * PHILOX_WORDS];
        make_values(problem, &args, first, min_i64(first + CHUNK, blocks), values);
        int skip = first == 0 ? args.skip : 0;
        int64_t count = min_i64(CHUNK * per_block - skip, args.count - index);
        if (!draws_reals(problem->distribution)) values_cast(values + skip, DTYPE_I64, dtype, count);
        store_values(&args, dtype, values + skip, index, count);
        index += count;
    }
    return STATUS_OK;
}

enum { THREADS, UNROLL };

static const Param params[] = {
    [THREADS] = {"threads", 128, 32, 1024},
    [UNROLL] = {"unroll", 0, 0, 64}, /* Philox blocks a thread; 0 chooses */
    {0},
};

/* Short threads write memory in the best order; long ones share more of the arithmetic. */
static int unroll_for(const RandomProblem *problem) {
    if (problem->distribution == DRAW_NORMAL || problem->distribution == DRAW_EXPONENTIAL) return 8;
    return problem->distribution == DRAW_UNIFORM && dtype_size(problem->out.dtype) >= 4 ? 2 : 4;
}

static Status run_cuda(Context *context, const void *problem) {
    int threads = context->params[THREADS];
    int unroll = context->params[UNROLL] ? context->params[UNROLL] : unroll_for(problem);
    DrawArgs args = random_args(problem);
    int64_t tiles = ceil_div(random_block_count(problem), (int64_t)threads * unroll);
    return launch(context, "random/philox.cu", (Geometry){.grid = {tiles}, .block = {threads}}, &args,
                  "philox<%s, %d, %d>", random_text(problem).text, threads, unroll);
}

const Impl random_philox_cpu = {.name = "philox", .devices = DEVICE_CPU, .run = run_cpu};
const Impl random_philox_cuda = {.name = "philox", .devices = DEVICE_CUDA, .params = params, .run = run_cuda};
