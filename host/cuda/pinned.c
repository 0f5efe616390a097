/* A pinned storage's `owner` is the GPU through which it was locked. */
#include "cuda/pinned.h"

#include "cpu/cpu.h"
#include "cuda/context.h"

/* The default stream waits for all but a capture, which a finaliser must not disturb. */
static Status wait_for_copies(Storage *storage) {
    return cuda_stream_sync(storage->owner, NULL);
}

static void release_allocated(Storage *storage) {
    if (wait_for_copies(storage) == STATUS_OK) driver.cuMemFreeHost(storage->data);
}

static void release_registered(Storage *storage) {
    if (wait_for_copies(storage) == STATUS_OK) driver.cuMemHostUnregister(storage->data);
    storage_release_to_device(storage);
}

static void release_mapped(Storage *storage) {
    storage_unhold(storage->owner);
}

Status cuda_create_pinned(Device *gpu, int64_t bytes, Storage **storage) {
    Device *cpu = cpu_device();
    void *data = NULL;
    TRY(cuda_enter(gpu));
    if (bytes > cpu->info.memory_bytes - cpu->bytes_in_use) return storage_exhausted(cpu, bytes);
    if (bytes > 0)
        TRY(DRIVER(cuMemHostAlloc, &data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    TRY(storage_adopt(cpu, data, bytes, release_allocated, gpu, storage));
    (*storage)->pinned = true;
    return STATUS_OK;
}

Status cuda_pin(Device *gpu, Storage *storage) {
    if (storage->pinned) return STATUS_OK;
    if (storage->release != storage_release_to_device)
        return fail(STATUS_INVALID, "only a plain tensor can be pinned, not a guarded one");
    TRY(cuda_enter(gpu));
    if (storage->data)
        TRY(DRIVER(cuMemHostRegister, storage->data, storage->bytes,
                   CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    storage->release = release_registered;
    storage->owner = gpu;
    storage->pinned = true;
    return STATUS_OK;
}

Status cuda_unpin(Storage *storage) {
    if (!storage->pinned) return STATUS_OK;
    if (storage->release != release_registered)
        return fail(STATUS_INVALID, "a tensor made with pinned = true stays pinned until it is freed");
    if (storage->holds > 0) return fail(STATUS_INVALID, "a mapped tensor or a graph still uses this memory");
    TRY(wait_for_copies(storage));
    if (storage->data) TRY(DRIVER(cuMemHostUnregister, storage->data));
    storage->release = storage_release_to_device;
    storage->owner = NULL;
    storage->pinned = false;
    return STATUS_OK;
}

Status cuda_map(Device *gpu, Storage *pinned, Storage **mapped) {
    CUdeviceptr address = (uintptr_t)pinned->data;
    if (!gpu->emulated) TRY(cuda_enter(gpu));
    if (pinned->data && !gpu->emulated) TRY(DRIVER(cuMemHostGetDevicePointer, &address, pinned->data, 0));
    if (pinned->data) storage_hold(pinned);
    /* It takes none of the GPU's memory, so it counts for none. */
    TRY(storage_adopt(gpu, pointer_of(address), 0, release_mapped, pinned, mapped));
    (*mapped)->alias_of = pinned;
    return STATUS_OK;
}
