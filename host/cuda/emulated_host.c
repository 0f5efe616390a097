#include "cuda/emulated_host.h"

#include "core/storage.h"
#include "cuda/emulated.h"
#include "emulator/emulator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TYPICAL_REGISTERS = 32 };

static Device *device;
static Status first_failure;
static char first_message[MAX_MESSAGE_BYTES];

static bool succeeded(Status status) {
    if (status != STATUS_OK && first_failure == STATUS_OK) {
        first_failure = status;
        snprintf(first_message, sizeof first_message, "%s", status_reason());
    }
    return status == STATUS_OK;
}

static bool load(GpuluaModule *module) {
    return module->program || succeeded(program_create(module->ptx, (Program **)&module->program));
}

static void drop_parameters(char *name) {
    int open = 0;
    for (size_t length = strlen(name); length > 0; length--) {
        open += (name[length - 1] == ')') - (name[length - 1] == '(');
        if (open > 0) continue;
        if (name[length - 1] == '(') name[length - 1] = '\0';
        return;
    }
}

static int launch(const GpuluaLaunch *wanted) {
    char *name = NULL;
    if (first_failure != STATUS_OK || !load(wanted->module) || !succeeded(demangle(wanted->symbol, &name)))
        return false;
    Kernel kernel = {.name = name ? name : wanted->symbol,
                     .labels = "",
                     .binary = {.symbol = (char *)wanted->symbol, .registers = TYPICAL_REGISTERS},
                     .device = device,
                     .module = wanted->module->program};
    if (name) drop_parameters(name);
    if (name && strncmp(name, "void ", strlen("void ")) == 0) kernel.name += strlen("void ");
    Geometry geometry = {.shared_bytes = (int64_t)wanted->shared_bytes, .cooperative = wanted->cooperative};
    for (int axis = 0; axis < 3; axis++)
        geometry.grid[axis] = wanted->grid[axis], geometry.block[axis] = wanted->block[axis];
    bool ran = succeeded(kernel_launch(&kernel, geometry, wanted->arguments));
    free(name);
    return ran;
}

static void *variable(GpuluaModule *module, const char *symbol, unsigned long long *bytes) {
    int64_t size = 0;
    void *data = load(module) ? program_variable(module->program, symbol, &size) : NULL;
    *bytes = size;
    return data;
}

/* Such a storage has no tensor. Its `owner` tells it from those that do. */
static void *allocate(unsigned long long bytes) {
    Storage *storage = NULL;
    if (bytes > INT64_MAX || storage_create(device, (int64_t)bytes, &storage) != STATUS_OK) return NULL;
    storage->anchored = true;
    storage->owner = (void *)&device;
    return memset(storage->data, 0xff, bytes); /* NaNs, so that a run repeats and nothing counts on zeros */
}

static Storage *storage_holding(const void *memory) {
    Storage *storage = live_storages;
    while (storage &&
           (!storage->data || (uintptr_t)memory - (uintptr_t)storage->data >= (uint64_t)storage->bytes))
        storage = storage->next_live;
    return storage;
}

static int release(void *memory) {
    Storage *storage = storage_holding(memory);
    if (!storage || storage->data != memory || storage->owner != (void *)&device) return false;
    storage_release(storage);
    return true;
}

static int overruns(const void *memory, unsigned long long bytes) {
    const Storage *storage = storage_holding(memory);
    return storage && bytes > (uint64_t)(storage->data + storage->bytes - (const char *)memory);
}

static void refuse(const char *what) {
    succeeded(fail(STATUS_UNSUPPORTED, "the emulator does not have %s", what));
}

const GpuluaEmulator *emulated_host_enter(Device *emulated) {
    static GpuluaEmulator table = {launch, variable, allocate, release, overruns, refuse, .name = ""};
    const DeviceInfo *info = &emulated->info;
    device = emulated;
    first_failure = STATUS_OK;
    table.name = info->name;
    table.compute = info->compute;
    table.sm_count = info->sm_count;
    table.threads_per_sm = info->threads_per_sm;
    table.shared_per_block = info->shared_per_block;
    table.shared_per_sm = info->shared_per_sm;
    table.clock_khz = info->clock_khz;
    table.l2_bytes = (int)info->l2_bytes;
    table.memory_bytes = info->memory_bytes;
    return &table;
}

Status emulated_host_leave(void) {
    return first_failure == STATUS_OK ? STATUS_OK : fail(first_failure, "%s", first_message);
}
