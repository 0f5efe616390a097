/* The plainest convolution on each device: any dtype and strides, summed in order in f64. */
#include "core/util.h"
#include "ops/conv/problem.h"

enum { DEPTH, HEIGHT, WIDTH };

/* The CPU works on a run of outputs along the width, so that each weight is widened once for all of them. */
enum { RUN_LENGTH = 64 };

typedef struct {
    int64_t sample, filter, first[CONV_AXES], length;
    double sums[RUN_LENGTH];
} Run;

static int64_t offset_of(const Tensor *tensor, int64_t outer, int64_t channel, const int64_t *place) {
    int64_t offset = outer * tensor->strides[CONV_OUTER] + channel * tensor->strides[CONV_CHANNEL];
    for (int a = 0; a < CONV_AXES; a++)
        offset += place[a] * tensor->strides[CONV_SPACE + a];
    return offset;
}

/* Loads what one tap reads for each output of the run, and leaves the zeros of the padding alone. */
static void load_inputs(Value *inputs, const ConvProblem *problem, const Run *run, int64_t channel,
                        const int64_t *tap) {
    const ConvAxis *axes = problem->axes;
    int64_t place[CONV_AXES];
    for (int a = 0; a < CONV_AXES; a++) {
        place[a] = run->first[a] * axes[a].stride + tap[a] * axes[a].dilation - axes[a].padding;
        if (place[a] >= axes[a].in || (a != WIDTH && place[a] < 0)) return;
    }
    int64_t stride = axes[WIDTH].stride, begin = ceil_div(max_i64(-place[WIDTH], 0), stride);
    int64_t count = min_i64(ceil_div(axes[WIDTH].in - place[WIDTH], stride), run->length) - begin;
    if (count <= 0) return;

    const Tensor *x = &problem->x;
    place[WIDTH] += begin * stride;
    const char *from = tensor_data(x);
    from += offset_of(x, run->sample, channel, place) * dtype_size(x->dtype);
    values_load(inputs + begin, x->dtype, from, count > 1 ? stride * x->strides[CONV_SPACE + WIDTH] : 1,
                count);
    values_cast(inputs + begin, x->dtype, DTYPE_F64, count);
}

static void sum_run(Run *run, const ConvProblem *problem) {
    const Tensor *w = &problem->w;
    int64_t first_channel = run->filter / problem->filters * problem->channels;
    int64_t rows = problem->axes[HEIGHT].taps, columns = problem->axes[WIDTH].taps;
    for (int64_t t = 0; t < conv_taps(problem); t++) {
        int64_t tap[CONV_AXES] = {t / columns / rows, t / columns % rows, t % columns};
        for (int64_t c = 0; c < problem->channels; c++) {
            Value inputs[RUN_LENGTH] = {0};
            load_inputs(inputs, problem, run, first_channel + c, tap);
            double weight = element_get(w->dtype, tensor_data(w), offset_of(w, run->filter, c, tap));
            for (int i = 0; i < run->length; i++)
                run->sums[i] += inputs[i].f * weight;
        }
    }
}

/* Sums of i8 products are exact in f64, and wrap as they become i32. */
static void store_run(const Run *run, const ConvProblem *problem) {
    const Tensor *out = &problem->out, *bias = &problem->bias;
    double addend =
        bias->storage ? element_get(bias->dtype, tensor_data(bias), run->filter * bias->strides[0]) : 0;
    int64_t first = offset_of(out, run->sample, run->filter, run->first);
    for (int i = 0; i < run->length; i++) {
        double sum = run->sums[i] + addend;
        if (out->dtype == DTYPE_I32) sum = (int32_t)(uint32_t)(int64_t)sum;
        element_set(out->dtype, tensor_data(out), first + i * out->strides[CONV_SPACE + WIDTH], sum);
    }
}

static Status run_on_cpu(Context *context, const void *data) {
    const ConvProblem *problem = data;
    int64_t filters = problem->groups * problem->filters, depth = problem->axes[DEPTH].out,
            height = problem->axes[HEIGHT].out, width = problem->axes[WIDTH].out;
    for (int64_t row = 0; row < tensor_count(&problem->out) / width; row++) {
        int64_t plane = row / height / depth;
        for (int64_t column = 0; column < width; column += RUN_LENGTH) {
            Run run = {.sample = plane / filters,
                       .filter = plane % filters,
                       .first = {row / height % depth, row % height, column},
                       .length = min_i64(width - column, RUN_LENGTH)};
            sum_run(&run, problem);
            store_run(&run, problem);
        }
    }
    return STATUS_OK;
}

static Status run_on_cuda(Context *context, const void *data) {
    enum { THREADS = 256 };
    const ConvProblem *problem = data;
    ConvArgs args = conv_args(problem);
    Geometry geometry = {.grid = {ceil_div(tensor_count(&problem->out), THREADS)}, .block = {THREADS}};
    return launch(context, "conv/reference.cu", geometry, &args, "reference<%s, %s>",
                  dtype_name(problem->x.dtype), dtype_name(problem->out.dtype));
}

const Impl conv_cpu_reference = {.name = "reference", .devices = DEVICE_CPU, .run = run_on_cpu};
const Impl conv_cuda_reference = {.name = "reference", .devices = DEVICE_CUDA, .run = run_on_cuda};
