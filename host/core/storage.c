#include "core/storage.h"

#include "core/util.h"

#include <inttypes.h>
#include <stdlib.h>

void storage_release_to_device(Storage *storage) {
    storage->device->calls->release(storage->device, storage->data, storage->bytes);
}

int64_t storages_made;
Storage *live_storages;
StorageObserver *storage_observer;

/* `sign` is 1 for memory that a storage has just got, and -1 for memory that it is giving back. */
static void count_memory(const Storage *storage, int sign) {
    Device *device = storage->device;
    device->storage_count += sign;
    device->bytes_in_use += sign * (storage->guard.before + storage->bytes + storage->guard.after);
    device->peak_bytes = max_i64(device->peak_bytes, device->bytes_in_use);
}

Status storage_adopt(Device *device, void *data, int64_t bytes, void (*release)(Storage *), void *owner,
                     Storage **storage) {
    Storage adopted = {.device = device,
                       .data = data,
                       .bytes = bytes,
                       .dtype = DTYPE_U8,
                       .serial = ++storages_made,
                       .references = 1,
                       .release = release,
                       .owner = owner};
    *storage = malloc(sizeof adopted);
    if (!*storage) {
        if (data) release(&adopted);
        return out_of_host_memory();
    }
    **storage = adopted;
    (*storage)->next_live = live_storages;
    (*storage)->live_from = &live_storages;
    if (live_storages) live_storages->live_from = &(*storage)->next_live;
    live_storages = *storage;
    if (data) count_memory(*storage, 1);
    return STATUS_OK;
}

Status storage_exhausted(const Device *device, int64_t bytes) {
    return fail(STATUS_NO_MEMORY,
                "out of memory on %s: asked for %" PRId64 " bytes, with %" PRId64 " of %" PRId64
                " in use by tensors",
                device->label, bytes, device->bytes_in_use, device->info.memory_bytes);
}

Status storage_create(Device *device, int64_t bytes, Storage **storage) {
    if (bytes > device->info.memory_bytes) return storage_exhausted(device, bytes);
    void *data = NULL;
    Status status = bytes > 0 ? device->calls->allocate(device, bytes, &data) : STATUS_OK;
    TRY(status == STATUS_NO_MEMORY ? storage_exhausted(device, bytes) : status);
    return storage_adopt(device, data, bytes, storage_release_to_device, NULL, storage);
}

static Storage *exposed; /* the latest first */

void storage_expose(Storage *storage, DType dtype) {
    if (!storage->data) return;
    storage->anchored = true;
    storage->blank = false;
    storage->exposed_as |= 1U << dtype;
    if (storage->exposed_from) return;
    storage->next_exposed = exposed;
    storage->exposed_from = &exposed;
    if (exposed) exposed->exposed_from = &storage->next_exposed;
    exposed = storage;
}

static void conceal(Storage *storage) {
    *storage->exposed_from = storage->next_exposed;
    if (storage->next_exposed) storage->next_exposed->exposed_from = storage->exposed_from;
    storage->exposed_from = NULL;
}

Storage *storage_at(uint64_t address) {
    for (Storage *storage = exposed; storage; storage = storage->next_exposed) {
        uint64_t bytes = (storage->alias_of ? storage->alias_of : storage)->bytes;
        if (!storage->freed && address - (uintptr_t)storage->data < bytes) return storage;
    }
    return NULL;
}

static void give_back(Storage *storage) { // NOLINT(misc-no-recursion): shadows go at most two deep
    if (!storage->data) return;
    if (storage->shadow) storage_free(storage->shadow);
    storage_release(storage->shadow);
    storage->shadow = NULL;
    if (storage->exposed_from) conceal(storage);
    storage->release(storage);
    storage->data = NULL;
    count_memory(storage, -1);
}

void storage_replace(Storage *storage, char *data, Guard guard, void (*release)(Storage *)) {
    give_back(storage);
    storage->data = data;
    storage->guard = guard;
    storage->release = release;
    count_memory(storage, 1);
}

void storage_retain(Storage *storage) {
    storage->references++;
}

void storage_release(Storage *storage) { // NOLINT(misc-no-recursion)
    if (!storage || --storage->references > 0) return;
    give_back(storage);
    *storage->live_from = storage->next_live;
    if (storage->next_live) storage->next_live->live_from = storage->live_from;
    free(storage);
}

void storage_free(Storage *storage) { // NOLINT(misc-no-recursion)
    storage->freed = true;
    if (storage->holds == 0) give_back(storage);
}

void storage_hold(Storage *storage) {
    storage_retain(storage);
    storage->holds++;
}

void storage_unhold(Storage *storage) {
    if (--storage->holds == 0 && storage->freed) give_back(storage);
    storage_release(storage);
}
