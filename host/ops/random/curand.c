/* cuRAND's host API. It has calls for dense bits, normals and uniforms in (0, 1], which run just as they are.
 * For any other draw it makes the words, and a second pass shapes them, as a program on that API has to. */
#include "cuda/curand.h"

#include "core/util.h"
#include "ops/launch.h"
#include "ops/random/problem.h"

static bool has_own_call(const RandomProblem *problem) {
    const Tensor *out = &problem->out;
    const ScalingF64 *scaling = &problem->params.in_f64;
    if (!tensor_is_contiguous(out)) return false;
    if (problem->distribution == DRAW_BITS) return true;
    if (out->dtype != DTYPE_F32 && out->dtype != DTYPE_F64) return false;
    if (problem->distribution == DRAW_UNIFORM) return scaling->shift == 0 && scaling->scale == 0.5;
    return problem->distribution == DRAW_NORMAL && out->offset % 2 == 0; /* stored in aligned pairs */
}

static Status generate(curandGenerator_t generator, const RandomProblem *problem, void *out, int64_t count) {
    const ScalingF32 *in_f32 = &problem->params.in_f32;
    const ScalingF64 *in_f64 = &problem->params.in_f64;
    bool wide = problem->out.dtype == DTYPE_F64;
    if (problem->distribution == DRAW_BITS) return CURAND_CALL(curandGenerate, generator, out, count);
    if (problem->distribution == DRAW_UNIFORM)
        return wide ? CURAND_CALL(curandGenerateUniformDouble, generator, out, count)
                    : CURAND_CALL(curandGenerateUniform, generator, out, count);
    return wide ? CURAND_CALL(curandGenerateNormalDouble, generator, out, count, in_f64->shift, in_f64->scale)
                : CURAND_CALL(curandGenerateNormal, generator, out, count, in_f32->shift, in_f32->scale);
}

/* cuRAND refuses an odd count of normals, so the last is the first of a spare pair. */
static Status run_own_call(Context *context, curandGenerator_t generator, const RandomProblem *problem) {
    char *out = tensor_data(&problem->out);
    int64_t count = tensor_count(&problem->out), size = dtype_size(problem->out.dtype);
    if (problem->distribution != DRAW_NORMAL || count % 2 == 0)
        return generate(generator, problem, out, count);
    void *pair = NULL;
    TRY(context_workspace(context, 2 * size, &pair));
    if (count > 1) TRY(generate(generator, problem, out, count - 1));
    TRY(generate(generator, problem, pair, 2));
    return context->device->calls->copy(context->device, out + (count - 1) * size, pair, size, false);
}

static Status run_two_passes(Context *context, curandGenerator_t generator, const RandomProblem *problem) {
    enum { THREADS = 256 };
    DrawArgs args = random_args(problem);
    int64_t blocks = random_block_count(problem);
    void *words = NULL;
    TRY(context_workspace(context, blocks * (int64_t)sizeof(PhiloxBlock), &words));
    TRY(CURAND_CALL(curandGenerate, generator, words, blocks * PHILOX_WORDS));
    args.blocks = words;
    Geometry geometry = {.grid = {ceil_div(blocks, THREADS)}, .block = {THREADS}};
    return launch(context, "random/transform.cu", geometry, &args, "transform<%s>",
                  random_text(problem).text);
}

static Status run(Context *context, const void *opaque) {
    const RandomProblem *problem = opaque;
    bool own = has_own_call(problem);
    int64_t count = tensor_count(&problem->out);
    CurandPlace place = {problem->start.seed, problem->start.position / (own ? problem->width : 1),
                         own ? (int)problem->distribution * DTYPE_COUNT + (int)problem->out.dtype : -1};
    curandGenerator_t generator = NULL;
    TRY(curand_generator(context->device, place, own && count % PHILOX_WORDS == 0 ? count : 0, &generator));
    return own ? run_own_call(context, generator, problem) : run_two_passes(context, generator, problem);
}

const Impl random_curand = {.name = "curand", .devices = DEVICE_CUDA, .vendor = true, .run = run};
