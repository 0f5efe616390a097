/* The baseline on the GPU: cuDNN's flash attention. */
#include "core/view.h"
#include "ops/attention/cudnn_graph.h"
#include "ops/cudnn_search.h"
#include "ops/map/copy.h"

#include <float.h>
#include <math.h>

enum { CANDIDATES };
enum { PACKET = 8 /* elements in 16 bytes */, MAX_CHANNELS = 256 };

static Status supports(const void *opaque, const int *params, const DeviceInfo *device) {
    const AttentionProblem *problem = opaque;
    if (dtype_size(problem->operands[ATTENTION_Q].dtype) != 2)
        return fail(STATUS_UNSUPPORTED, "cuDNN's attention takes only f16 and bf16");
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        int64_t channels = problem->operands[i].shape.sizes[ATTENTION_CHANNEL];
        if (channels == 0 || channels % PACKET != 0 || channels > MAX_CHANNELS)
            return fail(STATUS_UNSUPPORTED, "cuDNN needs channels in multiples of %d, up to %d", PACKET,
                        MAX_CHANNELS);
        if (tensor_count(&problem->operands[i]) > INT32_MAX)
            return fail(STATUS_UNSUPPORTED, "cuDNN needs fewer than 2^31 elements in each operand");
    }
    if (problem->options.scale < FLT_MIN || problem->options.scale > FLT_MAX)
        return fail(STATUS_UNSUPPORTED, "cuDNN needs a scale that is above 0 and fits in f32");
    return STATUS_OK;
}

/* Whether cuDNN can take the tensor where it lies: in whole packets, and with offsets of 32 bits. */
static bool is_usable(const Tensor *tensor) {
    bool usable = (uintptr_t)tensor_data(tensor) % 16 == 0 && tensor->strides[ATTENTION_CHANNEL] == 1;
    for (int d = 0; d < ATTENTION_CHANNEL; d++)
        usable &= tensor->shape.sizes[d] == 1 || (tensor->strides[d] > 0 && tensor->strides[d] % PACKET == 0);
    return usable && view_offset_of(tensor, tensor_count(tensor) - 1) <= INT32_MAX;
}

/* cuDNN also looks at the stride along a size of 1, which may be anything here. */
static CudnnLayout layout_of(Tensor tensor, bool transposed) {
    Tensor dense = tensor_layout(tensor.shape, tensor.dtype);
    for (int d = 0; d < ATTENTION_RANK; d++)
        if (tensor.shape.sizes[d] == 1) tensor.strides[d] = dense.strides[d];
    if (transposed) view_transpose(&tensor, ATTENTION_POSITION, ATTENTION_CHANNEL);
    CudnnLayout layout;
    for (int d = 0; d < ATTENTION_RANK; d++) {
        layout.sizes[d] = tensor.shape.sizes[d];
        layout.strides[d] = tensor.strides[d];
    }
    return layout;
}

static Status run(Context *context, const void *opaque) {
    const AttentionProblem *problem = opaque;
    const Tensor *out = &problem->operands[ATTENTION_OUT];
    float scale = (float)problem->options.scale, hidden = -INFINITY;
    void *addresses[CUDNN_ATTENTION_OPERANDS] = {[CUDNN_SCALE] = &scale, [CUDNN_HIDDEN] = &hidden};
    CudnnAttention attention = {.dtype = out->dtype, .causal = problem->options.causal};
    Tensor usable[ATTENTION_OPERANDS];
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        const Tensor *given = &problem->operands[i];
        usable[i] = *given;
        if (!is_usable(given)) {
            TRY(context_tensor(context, given->shape, given->dtype, &usable[i]));
            if (i != ATTENTION_OUT) TRY(op_copy(&usable[i], given));
        }
        addresses[i] = tensor_data(&usable[i]);
        attention.layouts[i] = layout_of(usable[i], i == ATTENTION_K);
    }
    CudnnRequest request = {.build = cudnn_attention_graph,
                            .description_size = sizeof attention,
                            .operand_count = attention.causal ? CUDNN_ATTENTION_OPERANDS : CUDNN_HIDDEN,
                            .candidates = context->params[CANDIDATES]};
    TRY(cudnn_run(context, &request, &attention, addresses));
    return is_usable(out) ? STATUS_OK : op_copy(out, &usable[ATTENTION_OUT]);
}

/* Each candidate is compiled before it is timed, so only the heuristic's first choice is taken by default. */
static const Param params[] = {[CANDIDATES] = {"candidates", 1, 1, 256}, {0}};

const Impl attention_cudnn = {.name = "cudnn",
                              .devices = DEVICE_CUDA,
                              .vendor = true,
                              .params = params,
                              .supports = supports,
                              .run = run};
