#include "cpu/cpu.h"

#include "core/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { CACHE_LINE = 64, PAGE = 4096, MAX_EVICTED_BYTES = 64 << 20 };

double cpu_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static Status allocate(Device *device, int64_t bytes, void **data) {
    /* The kernel would promise more than it has, and kill the process later. */
    if (device->bytes_in_use + bytes > device->info.memory_bytes) return STATUS_NO_MEMORY;
    return posix_memalign(data, bytes < PAGE ? CACHE_LINE : PAGE, bytes) == 0 ? STATUS_OK : STATUS_NO_MEMORY;
}

static void release(Device *device, void *data, int64_t bytes) {
    free(data);
}

static void release_fenced(Device *device, void *data, int64_t bytes) {
    munmap((char *)data - FENCE_BYTES, FENCE_BYTES + bytes + FENCE_BYTES);
}

static Status allocate_fenced(Device *device, int64_t *bytes, void **data) {
    *bytes = round_up(*bytes, sysconf(_SC_PAGESIZE));
    if (device->bytes_in_use + *bytes > device->info.memory_bytes) return STATUS_NO_MEMORY;
    char *range =
        mmap(NULL, FENCE_BYTES + *bytes + FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (range == MAP_FAILED) return STATUS_NO_MEMORY;
    *data = range + FENCE_BYTES;
    if (mprotect(*data, *bytes, PROT_READ | PROT_WRITE) == 0) return STATUS_OK;
    release_fenced(device, *data, *bytes);
    return STATUS_NO_MEMORY;
}

static Status free_memory(Device *device, int64_t *bytes) {
    *bytes = sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return STATUS_OK;
}

static Status copy(Device *device, void *to, const void *from, int64_t bytes, bool wait) {
    memcpy(to, from, bytes);
    return STATUS_OK;
}

static Status sync_device(Device *device) {
    return STATUS_OK;
}

static Status stream_create(Device *device, Stream **stream) {
    *stream = NULL;
    return STATUS_OK;
}

static void stream_destroy(Device *device, Stream *stream) {}

static Status stream_sync(Device *device, Stream *stream) {
    return STATUS_OK;
}

static Status stream_wait(Device *device, Stream *stream, Event *event) {
    return STATUS_OK;
}

/* An Event is the time at which it was recorded. */
static Status event_create(Device *device, Event **event) {
    double *seconds = calloc(1, sizeof *seconds);
    *event = (Event *)seconds;
    return *event ? STATUS_OK : out_of_host_memory();
}

static void event_destroy(Device *device, Event *event) {
    free(event);
}

static Status event_record(Device *device, Event *event, Stream *stream) {
    *(double *)event = cpu_clock();
    return STATUS_OK;
}

static Status event_sync(Device *device, Event *event) {
    return STATUS_OK;
}

static Status event_elapsed(Device *device, Event *start, Event *stop, double *seconds) {
    *seconds = *(double *)stop - *(double *)start;
    return STATUS_OK;
}

/* A server's last level is the sum of many cores' slices, and a core reaches only its own: so the cap. */
static Status evict_cache(Device *device) {
    static char *filler;
    int64_t bytes = clamp_i64(2 * device->info.l2_bytes, PAGE, MAX_EVICTED_BYTES);
    if (!filler) {
        filler = malloc(bytes);
        if (!filler) return out_of_host_memory();
        memset(filler, 1, bytes); /* pages that were never written would all be one page of zeros */
    }
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        (void)((volatile char *)filler)[at];
    return STATUS_OK;
}

static void read_model_name(DeviceInfo *info) {
    snprintf(info->name, sizeof info->name, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return;
    char line[256];
    while (fgets(line, sizeof line, file))
        if (sscanf(line, "model name : %127[^\n]", info->name) == 1) break;
    fclose(file);
}

static const DeviceCalls calls = {
    .allocate = allocate,
    .release = release,
    .free_memory = free_memory,
    .allocate_fenced = allocate_fenced,
    .release_fenced = release_fenced,
    .copy = copy,
    .sync = sync_device,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_sync = stream_sync,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_sync = event_sync,
    .event_elapsed = event_elapsed,
    .evict_cache = evict_cache,
};

Device *cpu_device(void) {
    static Device cpu = {.kind = DEVICE_CPU, .label = "cpu", .calls = &calls};
    if (cpu.info.memory_bytes == 0) {
        read_model_name(&cpu.info);
        cpu.info.sm_count = (int)sysconf(_SC_NPROCESSORS_ONLN);
        cpu.info.l2_bytes = max_i64(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE));
        cpu.info.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    }
    return &cpu;
}
