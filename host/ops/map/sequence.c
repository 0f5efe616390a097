#include "core/util.h"
#include "kernels/map/args.h"
#include "ops/launch.h"
#include "ops/map/map.h"

typedef struct {
    Tensor out;
    DType working;
    Value first, step;
} Sequence;

static Status run_on_cpu(Context *context, const void *description) {
    const Sequence *sequence = description;
    const Tensor *out = &sequence->out;
    for (int64_t i = 0; i < out->shape.sizes[0]; i++) {
        Value x = {.u = sequence->first.u + i * sequence->step.u};
        if (sequence->working == DTYPE_F64) x.f = fma((double)i, sequence->step.f, sequence->first.f);
        values_cast(&x, sequence->working, out->dtype, 1);
        values_store(&x, out->dtype, (char *)tensor_data(out) + i * dtype_size(out->dtype), 1, 1);
    }
    return STATUS_OK;
}

static Status run_on_gpu(Context *context, const void *description) {
    const Sequence *sequence = description;
    const Tensor *out = &sequence->out;
    SequenceArgs args = {tensor_data(out), tensor_count(out), sequence->first.u, sequence->step.u};
    Geometry geometry = {.grid = {ceil_div(args.count, MAP_THREADS)}, .block = {MAP_THREADS}};
    return launch(context, "map/sequence.cu", geometry, &args, "sequence<%s, %s>", dtype_name(out->dtype),
                  dtype_name(sequence->working));
}

static const Impl on_cpu = {.name = "cpu", .devices = DEVICE_CPU, .run = run_on_cpu};
static const Impl on_gpu = {.name = "cuda", .devices = DEVICE_CUDA, .run = run_on_gpu};
static const Op sequence_op = {.name = "sequence",
                               .impls = (const Impl *const[]){&on_gpu, &on_cpu, NULL},
                               .problem_size = sizeof(Sequence)};

Status op_sequence(const Tensor *out, DType working, Value first, Value step) {
    TRY(op_output(tensor_device(out), out, "the tensor"));
    if (tensor_count(out) == 0) return STATUS_OK;
    return op_run(&sequence_op, NULL, tensor_device(out), &(Sequence){*out, working, first, step});
}
