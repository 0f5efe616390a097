#include "ops/map/copy.h"

#include "core/view.h"
#include "cpu/cpu.h"
#include "ops/graph.h"
#include "ops/map/map.h"

static Status map_copy(const Tensor *out, const Tensor *source) {
    return op_map(MAP_COPY, source->dtype, out, (MapInput[MAP_MAX_INPUTS]){{.tensor = source}});
}

static Status copy_through_temporary(const Tensor *out, const Tensor *source) {
    Tensor temporary;
    Status status = tensor_create(&temporary, source->shape, source->dtype, tensor_device(source));
    if (status == STATUS_OK) status = map_copy(&temporary, source);
    if (status == STATUS_OK) status = op_copy(out, &temporary);
    tensor_release(&temporary);
    return status;
}

/* Whether the two are one block of memory each, with the same bytes in the same order. */
static bool same_bytes(const Tensor *out, const Tensor *source) {
    if (out->dtype != source->dtype || !shape_equal(out->shape, source->shape)) return false;
    Tensor a = *out, b = *source;
    views_simplify((Tensor *[]){&a, &b}, 2);
    return tensor_is_contiguous(&a) && tensor_is_contiguous(&b);
}

/* The GPU that carries out a copy of bytes, where at least one side is on a GPU. */
static Device *mover(const Tensor *out, const Tensor *source) {
    return tensor_device(source)->kind == DEVICE_CUDA ? tensor_device(source) : tensor_device(out);
}

static Status move_bytes(const Tensor *out, const Tensor *source, bool wait) {
    Device *device = mover(out, source), *target = tensor_device(out);
    if (device->described && !target->described)
        return fail(STATUS_INVALID, "a tensor on a described GPU has no values");
    if (target->described) return STATUS_OK;
    if (wait) TRY(device_may_wait(device));
    if (target->kind == DEVICE_CUDA && target != device) TRY(target->calls->sync(target));
    return device->calls->copy(device, tensor_data(out), tensor_data(source),
                               tensor_count(out) * dtype_size(out->dtype), wait);
}

/* Only whole blocks cross between devices: strides, casts and broadcasts are settled on either side. */
static Status copy_across(const Tensor *out, const Tensor *source) {
    if (same_bytes(out, source)) return move_bytes(out, source, true);
    /* The cast goes to the side that is a GPU. */
    DType dtype = tensor_device(out)->kind == DEVICE_CPU ? out->dtype : source->dtype;
    Tensor sent = {0}, received = {0};
    Status status = op_contiguous(source, dtype, tensor_device(source), &sent);
    if (status == STATUS_OK && same_bytes(out, &sent)) {
        status = move_bytes(out, &sent, true);
    } else if (status == STATUS_OK) {
        status = op_contiguous(&sent, dtype, tensor_device(out), &received);
        if (status == STATUS_OK) status = map_copy(out, &received);
    }
    tensor_release(&sent);
    tensor_release(&received);
    return status;
}

static Status check_operands(const Tensor *out, const Tensor *source) {
    TRY(op_output(tensor_device(out), out, "the tensor"));
    TRY(op_input(tensor_device(source), source, "the source"));
    Tensor expanded = *source;
    return view_expand(&expanded, out->shape);
}

Status op_copy(const Tensor *out, const Tensor *source) {
    TRY(check_operands(out, source));
    if (tensor_count(out) == 0) return STATUS_OK;
    if (tensors_overlap(out, source)) return copy_through_temporary(out, source);
    if (tensor_device(out) != tensor_device(source)) return copy_across(out, source);
    if (tensor_device(out)->kind == DEVICE_CUDA && same_bytes(out, source))
        return move_bytes(out, source, false);
    return map_copy(out, source);
}

Status op_copy_async(const Tensor *out, const Tensor *source) {
    if (tensor_device(out)->kind == tensor_device(source)->kind) return op_copy(out, source);
    TRY(check_operands(out, source));
    const Tensor *host = tensor_device(out)->kind == DEVICE_CPU ? out : source;
    if (!host->storage->pinned)
        return fail(STATUS_INVALID,
                    "an asynchronous copy needs pinned host memory: use pinned = true or t:pin()");
    if (!same_bytes(out, source))
        return fail(
            STATUS_INVALID,
            "an asynchronous copy needs contiguous tensors of one shape and dtype, got %s %s and %s %s",
            dtype_name(out->dtype), shape_text(out->shape).text, dtype_name(source->dtype),
            shape_text(source->shape).text);
    if (tensors_overlap(out, source))
        return fail(STATUS_INVALID, "the tensor overlaps the source, which maps it");
    Device *gpu = mover(out, source);
    if (gpu->recording) TRY(graph_hold(gpu->recording, host->storage));
    return tensor_count(out) > 0 ? move_bytes(out, source, false) : STATUS_OK;
}

/* The one place where strides are negative: op_map only adds them up. */
Status op_flip(const Tensor *out, const Tensor *source, unsigned dims) {
    Tensor reversed = *source;
    for (int d = 0; d < source->shape.rank && tensor_count(source) > 0; d++) {
        if (!(dims >> d & 1)) continue;
        reversed.offset += (source->shape.sizes[d] - 1) * source->strides[d];
        reversed.strides[d] = -source->strides[d];
    }
    return map_copy(out, &reversed);
}

Status op_contiguous(const Tensor *source, DType dtype, Device *device, Tensor *result) {
    if (source->dtype == dtype && tensor_device(source) == device && tensor_is_contiguous(source)) {
        *result = *source;
        tensor_retain(result);
        return op_input(device, source, "the tensor");
    }
    TRY(tensor_create(result, source->shape, dtype, device));
    return op_copy(result, source);
}

Status op_fetch(const Tensor *source, Tensor *result) {
    result->storage = NULL;
    TRY(device_may_wait(tensor_device(source)));
    return op_contiguous(source, source->dtype, cpu_device(), result);
}
