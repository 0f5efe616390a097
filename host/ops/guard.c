#include "ops/guard.h"

#include "core/util.h"
#include "ops/map/map.h"

#include <string.h>

enum {
    LEAST_POISON_BYTES = 16 << 10,
    POISON_KINDS = 63, /* the signalling NaNs of bf16, for one sign */
    CHUNK_BYTES = 2 << 20,
};

/* Eight bytes of elements. In floats they are signalling NaNs, which arithmetic never yields, so `x[n] += 1`
 * leaves a mark. They differ from one tensor to the next, so `y[n] = x[n]` does too. */
static uint64_t next_poison(DType dtype) {
    static uint64_t made;
    uint64_t mark = 1 + made++ % POISON_KINDS;
    switch (dtype) {
    case DTYPE_F16: return (0xfc00U | mark) * 0x0001000100010001U;
    case DTYPE_BF16: return (0xff80U | mark) * 0x0001000100010001U;
    case DTYPE_F32: return (0xff800000U | mark) * 0x0000000100000001U;
    case DTYPE_F64: return 0xfff0000000000000U | mark;
    default: return (0x80U | mark) * 0x0101010101010101U;
    }
}

static void release(Storage *storage) {
    storage->device->calls->release_fenced(storage->device, storage->data, storage->bytes);
}

Status guard_create(Tensor *tensor, Shape shape, DType dtype, Device *device, GuardSide side) {
    tensor_release(tensor); /* what an earlier try left */
    TRY(shape_check(shape));
    TRY(device_may_wait(device));
    int64_t bytes = shape_count(shape) * dtype_size(dtype);
    if (bytes > device->info.memory_bytes) return storage_exhausted(device, bytes);

    int64_t mapped = bytes + LEAST_POISON_BYTES;
    void *data = NULL;
    Status status = device->calls->allocate_fenced(device, &mapped, &data);
    TRY(status == STATUS_NO_MEMORY ? storage_exhausted(device, bytes) : status);
    *tensor = tensor_layout(shape, dtype);
    TRY(storage_adopt(device, data, mapped, release, NULL, &tensor->storage));

    int64_t start = side == GUARD_START ? 0 : mapped - round_up(bytes, GUARD_ALIGNMENT);
    tensor->offset = start / dtype_size(dtype);
    tensor->storage->guard = (Guard){side, start, start + bytes, dtype_size(dtype), next_poison(dtype)};
    Tensor words = {tensor->storage, DTYPE_U64, {1, {mapped / 8}}, {1}, 0};
    return op_fill(&words, (Value){.u = tensor->storage->guard.poison});
}

/* Adds what is not poison among the `bytes` at `first` of a storage, which lie on one side of its tensor. */
static Status inspect_chunk(const Storage *storage, int64_t first, int64_t bytes, GuardDamage *damage) {
    static char found[CHUNK_BYTES]; /* faulting in a fresh buffer would take longer than the copy */
    const Guard *guard = &storage->guard;
    int64_t size = guard->element_size;
    TRY(storage->device->calls->copy(storage->device, found, storage->data + first, bytes, true));
    /* The usual case, quickly: the first element is poison, and every element equals the next. */
    if (memcmp(found, &guard->poison, size) == 0 && memcmp(found, found + size, bytes - size) == 0)
        return STATUS_OK;
    for (int64_t at = first; at < first + bytes; at += size) {
        if (memcmp(found + (at - first), &guard->poison, size) == 0) continue;
        int64_t distance = at < guard->start ? (guard->start - at) / size : (at - guard->end) / size + 1;
        if (damage->count++ == 0 || distance < damage->nearest) damage->nearest = distance;
    }
    return STATUS_OK;
}

static Status inspect_side(const Storage *storage, int64_t first, int64_t end, GuardDamage *damage) {
    *damage = (GuardDamage){0};
    for (; first < end && !storage->device->described; first += CHUNK_BYTES)
        TRY(inspect_chunk(storage, first, min_i64(end - first, CHUNK_BYTES), damage));
    return STATUS_OK;
}

Status guard_inspect(const Tensor *tensor, GuardDamage *before, GuardDamage *after) {
    const Storage *storage = tensor->storage;
    if (!storage->guard.side)
        return fail(STATUS_INVALID, "the tensor has no guard: make it with guard = true");
    TRY(device_may_wait(storage->device));
    TRY(storage->device->calls->sync(storage->device));
    TRY(inspect_side(storage, 0, storage->guard.start, before));
    return inspect_side(storage, storage->guard.end, storage->bytes, after);
}
