#include "ops/random/problem.h"

#include "core/util.h"

#include <inttypes.h>

/* "auto" takes the first for its device: the baselines are slower, and draw other values from a seed. */
static const Impl *const impls[] = {
    &random_philox_cpu,
    &random_philox_cuda,
    &random_reference_cpu,
    &random_reference_cuda,
#if GPULUA_CUDA
    &random_curand,
    &random_thrust,
#endif
    NULL,
};

const Op random_op = {.name = "random", .impls = impls, .problem_size = sizeof(RandomProblem)};

/* Sets where the draw starts in the stream, and gives where it ends. */
static Status place(RandomProblem *problem, Generator generator, int64_t *end) {
    int64_t words = tensor_count(&problem->out) * problem->width;
    if (generator.position > INT64_MAX - words - (int64_t)2 * PHILOX_WORDS)
        return fail(STATUS_INVALID, "the generator is at word %" PRId64 ", too near the end of its stream",
                    generator.position);
    int64_t unit = problem->distribution == DRAW_BITS ? 1 : PHILOX_WORDS;
    problem->start = (Generator){generator.seed, round_up(generator.position, unit)};
    *end = problem->start.position + round_up(words, unit);
    return STATUS_OK;
}

Status op_random(const Choice *choice, Generator *generator, const Tensor *out, const DrawRequest *request) {
    Device *device = tensor_device(out);
    if (device->recording)
        return fail(STATUS_INVALID, "cannot draw random numbers while a graph is being recorded: "
                                    "every launch of the graph would repeat them");
    TRY(op_output(device, out, "the tensor"));
    RandomProblem problem;
    TRY(random_problem(out, request, &problem));
    if (tensor_count(out) == 0) return STATUS_OK;

    int64_t end = 0;
    TRY(place(&problem, *generator, &end));
    TRY(op_run(&random_op, choice, device, &problem));
    if (!device->described) generator->position = end;
    return STATUS_OK;
}
