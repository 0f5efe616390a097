/* GPUs in the emulator. They have a described GPU's limits and the CPU's memory, streams and events, so all
 * work is done by the time that it has been queued. */
#include "core/util.h"
#include "cpu/cpu.h"
#include "cuda/device.h"
#include "cuda/emulated.h"
#include "emulator/emulator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, MAX_ARCHITECTURES = 16 };

/* A launch or, with no kernel, a copy. */
typedef struct Node {
    struct Node *next;
    Kernel *kernel;
    Geometry geometry;
    void *to;
    const void *from;
    int64_t bytes;
    void *arguments[]; /* followed by their bytes */
} Node;

struct Capture {
    Node *first, **end;
    int64_t count;
};

typedef struct {
    Device device; /* first, so that the two pointers convert */
    Capture *capture;
} EmulatedGpu;

static Capture **capture_of(Device *device) {
    return &((EmulatedGpu *)device)->capture;
}

static Node *add_node(Device *device, size_t extra_bytes) {
    Capture *capture = *capture_of(device);
    Node *node = calloc(1, sizeof *node + extra_bytes);
    if (!node) return NULL;
    *capture->end = node;
    capture->end = &node->next;
    capture->count++;
    return node;
}

Status emulated_queue(Kernel *kernel, const Geometry *geometry, void **arguments) {
    if (!kernel->device->recording) return emulated_run(kernel, geometry, arguments);
    if (!kernel->device->emulated)
        return fail(STATUS_UNSUPPORTED, "%s: a graph on the cpu cannot hold a kernel; use --device emu",
                    kernel->name);
    TRY(emulated_load(kernel));
    TRY(program_prepare(kernel->module, kernel->binary.symbol));
    int count = 0;
    int64_t total = 0, bytes = 0;
    for (; (bytes = program_parameter_bytes(kernel->module, kernel->binary.symbol, count)) >= 0; count++)
        total += bytes;
    Node *node = add_node(kernel->device, count * sizeof(void *) + total);
    if (!node) return out_of_host_memory();
    node->kernel = kernel;
    node->geometry = *geometry;
    char *kept = (char *)(node->arguments + count);
    for (int i = 0; i < count; i++, kept += bytes) {
        bytes = program_parameter_bytes(kernel->module, kernel->binary.symbol, i);
        node->arguments[i] = memcpy(kept, arguments[i], bytes);
    }
    return STATUS_OK;
}

static Status copy(Device *device, void *to, const void *from, int64_t bytes, bool wait) {
    if (!*capture_of(device)) {
        memmove(to, from, bytes);
        return STATUS_OK;
    }
    Node *node = add_node(device, 0);
    if (!node) return out_of_host_memory();
    node->to = to, node->from = from, node->bytes = bytes;
    return STATUS_OK;
}

static Status capture_begin(Device *device) {
    Capture *capture = *capture_of(device) = calloc(1, sizeof *capture);
    if (!capture) return out_of_host_memory();
    capture->end = &capture->first;
    return STATUS_OK;
}

static Status capture_end(Device *device, Capture **capture, int64_t *nodes) {
    *capture = *capture_of(device);
    *capture_of(device) = NULL;
    *nodes = (*capture)->count;
    return STATUS_OK;
}

static Status capture_launch(Device *device, Capture *capture) {
    for (Node *node = capture->first; node; node = node->next)
        TRY(node->kernel ? emulated_run(node->kernel, &node->geometry, node->arguments)
                         : copy(device, node->to, node->from, node->bytes, false));
    return STATUS_OK;
}

static void capture_renew(Device *device, Capture *capture) {}

static void capture_destroy(Device *device, Capture *capture) {
    for (Node *node = capture->first, *next = NULL; node; node = next) {
        next = node->next;
        free(node);
    }
    free(capture);
}

static Status allocate(Device *device, int64_t bytes, void **data) {
    if (device->bytes_in_use + bytes > device->info.memory_bytes) return STATUS_NO_MEMORY;
    return posix_memalign(data, ALIGNMENT, bytes) == 0 ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status evict_cache(Device *device) {
    return STATUS_OK;
}

static const DeviceCalls *emulated_calls(void) {
    static DeviceCalls calls;
    calls = *cpu_device()->calls;
    calls.allocate = allocate;
    calls.copy = copy;
    calls.evict_cache = evict_cache;
    calls.capture_begin = capture_begin;
    calls.capture_end = capture_end;
    calls.capture_launch = capture_launch;
    calls.capture_renew = capture_renew;
    calls.capture_destroy = capture_destroy;
    return &calls;
}

Status cuda_emulated_device(const char *arch, Device **device) {
    static EmulatedGpu gpus[MAX_ARCHITECTURES];
    Device *described = NULL;
    TRY(cuda_described_device(arch, &described));
    EmulatedGpu *gpu = gpus;
    while (gpu->device.calls && strcmp(gpu->device.info.arch, described->info.arch) != 0 &&
           gpu + 1 < gpus + MAX_ARCHITECTURES)
        gpu++;
    *device = &gpu->device;
    if (gpu->device.calls) return STATUS_OK;
    gpu->device =
        (Device){.kind = DEVICE_CUDA, .emulated = true, .info = described->info, .calls = emulated_calls()};
    DeviceInfo *info = &gpu->device.info;
    info->memory_bytes = min_i64(info->memory_bytes, cpu_device()->info.memory_bytes);
    snprintf(info->name, sizeof info->name, "emulated %.100s", described->info.name);
    snprintf(gpu->device.label, sizeof gpu->device.label, "emu:%s", described->info.arch);
    return STATUS_OK;
}
