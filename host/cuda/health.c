#include "cuda/health.h"

#include "core/util.h"
#include "cuda/context.h"

/* NVML comes with the driver, but not every toolkit has its header. Each call returns 0 for success. */
int nvmlInit_v2(void);
int nvmlSystemGetDriverVersion(char *version, unsigned length);
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **card);
int nvmlDeviceGetCurrentClocksThrottleReasons(void *card, unsigned long long *reasons);
int nvmlDeviceGetComputeRunningProcesses_v3(void *card, unsigned *count, void *processes);

enum { NVML_INSUFFICIENT_SIZE = 7 };

#define NVML_FUNCTIONS(X)                        \
    X(nvmlInit_v2)                               \
    X(nvmlSystemGetDriverVersion)                \
    X(nvmlDeviceGetHandleByPciBusId_v2)          \
    X(nvmlDeviceGetCurrentClocksThrottleReasons) \
    X(nvmlDeviceGetComputeRunningProcesses_v3)

typedef struct {
    NVML_FUNCTIONS(LIBRARY_POINTER)
} Nvml;

static Nvml nvml;

#define SYMBOL(name) LIBRARY_SYMBOL(Nvml, name)
static const LibrarySymbol symbols[] = {NVML_FUNCTIONS(SYMBOL){NULL, 0}};

static Library library = {.name = "nvml", .file = "libnvidia-ml.so.1", .symbols = symbols, .table = &nvml};

static bool nvml_ready(void) {
    static bool tried, ready;
    if (!tried)
        ready = library_open(&library) == STATUS_OK && nvml.nvmlInit_v2() == 0 &&
                nvml.nvmlSystemGetDriverVersion(library.version, sizeof library.version) == 0;
    tried = true;
    return ready;
}

static void read_throttling(void *card, Health *health) {
    /* Idling and clocks that an administrator has set are steady states, not throttling. */
    static const struct {
        unsigned bit;
        const char *name;
    } reasons[] = {{0x04, "the power cap"},
                   {0x08, "a hardware slowdown"},
                   {0x20, "temperature"},
                   {0x40, "overheating"},
                   {0x80, "the power brake"}};
    unsigned long long active = 0;
    if (nvml.nvmlDeviceGetCurrentClocksThrottleReasons(card, &active) != 0) return;
    for (int i = 0; i < COUNT_OF(reasons); i++)
        if (active & reasons[i].bit) health->throttled_by[health->throttle_count++] = reasons[i].name;
}

Status cuda_health(Device *device, Health *health) {
    CUdevice handle = gpu_of(device)->handle;
    int mps = 0;
    TRY(DRIVER(cuDeviceGetAttribute, &mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, handle));
    *health = (Health){.other_processes = -1, .mps = mps != 0};
    if (!nvml_ready()) return STATUS_OK;

    char bus[32];
    void *card = NULL;
    TRY(DRIVER(cuDeviceGetPCIBusId, bus, sizeof bus, handle));
    if (nvml.nvmlDeviceGetHandleByPciBusId_v2(bus, &card) != 0) return STATUS_OK;
    read_throttling(card, health);
    /* Given no room, it says how much it needs. In some containers it sees no process, not even ours. */
    unsigned processes = 0;
    if (nvml.nvmlDeviceGetComputeRunningProcesses_v3(card, &processes, NULL) == NVML_INSUFFICIENT_SIZE)
        health->other_processes = (int)processes - cuda_has_context(device);
    return STATUS_OK;
}
