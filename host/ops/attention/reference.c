/* The plainest attention on each device: any dtype and strides, in f64, with no matrix of scores. */
#include "core/util.h"
#include "ops/attention/problem.h"
#include "ops/launch.h"

#include <math.h>
#include <string.h>

static AttentionOperand operand_of(const Tensor *tensor) {
    AttentionOperand operand = {.data = tensor_data(tensor)};
    memcpy(operand.sizes, tensor->shape.sizes, sizeof operand.sizes);
    memcpy(operand.strides, tensor->strides, sizeof operand.strides);
    return operand;
}

static AttentionArgs args_of(const AttentionProblem *problem) {
    const Tensor *operands = problem->operands;
    return (AttentionArgs){.q = operand_of(&operands[ATTENTION_Q]),
                           .k = operand_of(&operands[ATTENTION_K]),
                           .v = operand_of(&operands[ATTENTION_V]),
                           .out = operand_of(&operands[ATTENTION_OUT]),
                           .scale = problem->options.scale,
                           .causal = problem->options.causal};
}

/* The CPU's workspace: one head of k and v, widened once for all its queries, and one query's rows. */
typedef struct {
    const AttentionArgs *args;
    DType dtype;
    int64_t head;
    Value *k, *v, *q, *scores, *sums;
} Head;

static char *row_of(const Head *head, const AttentionOperand *operand, int64_t position) {
    int64_t offset = attention_head_offset(head->args, operand, head->head) +
                     position * operand->strides[ATTENTION_POSITION];
    return (char *)operand->data + offset * dtype_size(head->dtype);
}

static void load_rows(Value *rows, const Head *head, const AttentionOperand *operand, int64_t first,
                      int64_t count) {
    int64_t channels = operand->sizes[ATTENTION_CHANNEL];
    for (int64_t i = 0; i < count && channels > 0; i++)
        values_load(rows + i * channels, head->dtype, row_of(head, operand, first + i),
                    operand->strides[ATTENTION_CHANNEL], channels);
}

/* Returns the highest. */
static double find_scores(const Head *head, int64_t keys) {
    int64_t channels = head->args->q.sizes[ATTENTION_CHANNEL];
    double highest = -INFINITY;
    for (int64_t key = 0; key < keys; key++) {
        double dot = 0;
        for (int64_t c = 0; c < channels; c++)
            dot += head->q[c].f * head->k[key * channels + c].f;
        head->scores[key].f = head->args->scale * dot;
        highest = fmax(highest, head->scores[key].f);
    }
    return highest;
}

static void attend(const Head *head, int64_t query) {
    const AttentionArgs *args = head->args;
    int64_t keys = attention_keys_seen(args, query), channels = args->v.sizes[ATTENTION_CHANNEL];
    load_rows(head->q, head, &args->q, query, 1);
    double highest = find_scores(head, keys), total = 0;
    memset(head->sums, 0, channels * sizeof *head->sums);
    for (int64_t key = 0; key < keys; key++) {
        double weight = exp(head->scores[key].f - highest);
        total += weight;
        for (int64_t c = 0; c < channels; c++)
            head->sums[c].f += weight * head->v[key * channels + c].f;
    }
    for (int64_t c = 0; c < channels; c++)
        head->sums[c].f /= total;
    values_store(head->sums, head->dtype, row_of(head, &args->out, query),
                 args->out.strides[ATTENTION_CHANNEL], channels);
}

static Status take_values(Context *context, int64_t rows, int64_t columns, Value **values) {
    Tensor tensor;
    TRY(context_tensor(context, (Shape){2, {rows, max_i64(columns, 1)}}, DTYPE_F64, &tensor));
    *values = tensor_data(&tensor);
    return STATUS_OK;
}

static Status run_on_cpu(Context *context, const void *opaque) {
    const AttentionProblem *problem = opaque;
    const AttentionArgs args = args_of(problem);
    int64_t keys = args.k.sizes[ATTENTION_POSITION];
    Head head = {.args = &args, .dtype = problem->operands[ATTENTION_Q].dtype};
    TRY(take_values(context, keys, args.k.sizes[ATTENTION_CHANNEL], &head.k));
    TRY(take_values(context, keys, args.v.sizes[ATTENTION_CHANNEL], &head.v));
    TRY(take_values(context, 1, args.q.sizes[ATTENTION_CHANNEL], &head.q));
    TRY(take_values(context, 1, keys, &head.scores));
    TRY(take_values(context, 1, args.v.sizes[ATTENTION_CHANNEL], &head.sums));
    for (; head.head < args.q.sizes[ATTENTION_BATCH] * args.q.sizes[ATTENTION_HEAD]; head.head++) {
        load_rows(head.k, &head, &args.k, 0, keys);
        load_rows(head.v, &head, &args.v, 0, keys);
        for (int64_t query = 0; query < args.q.sizes[ATTENTION_POSITION]; query++)
            attend(&head, query);
    }
    return STATUS_OK;
}

static Status run_on_cuda(Context *context, const void *opaque) {
    const AttentionProblem *problem = opaque;
    const Tensor *out = &problem->operands[ATTENTION_OUT];
    AttentionArgs args = args_of(problem);
    int64_t channels = out->shape.sizes[ATTENTION_CHANNEL];
    Geometry geometry = {.grid = {ceil_div(tensor_count(out) / channels, ATTENTION_WARPS),
                                  ceil_div(channels, ATTENTION_CHANNELS)},
                         .block = {32, ATTENTION_WARPS}};
    return launch(context, "attention/reference.cu", geometry, &args, "reference<%s>",
                  dtype_name(out->dtype));
}

const Impl attention_cpu_reference = {.name = "reference", .devices = DEVICE_CPU, .run = run_on_cpu};
const Impl attention_cuda_reference = {.name = "reference", .devices = DEVICE_CUDA, .run = run_on_cuda};
