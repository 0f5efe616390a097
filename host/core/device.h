/* What the host knows of a device. cpu/ and cuda/ fill it in. Devices live as long as the process. */
#pragma once

#include "core/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bits, so that an implementation can name both. */
typedef enum { DEVICE_CPU = 1, DEVICE_CUDA = 2 } DeviceKind;

/* What a GPU has, as bits. Every GPU has mma.sync for f16 and i8. */
typedef enum {
    CAN_CP_ASYNC = 1,
    CAN_WIDE_MMA = 2, /* mma.sync for bf16, TF32 and f64 */
    CAN_TMA = 4,
    CAN_OVERLAP = 8, /* the start of a kernel with the end of the one before */
    CAN_WGMMA = 16,
    HAS_FAST_F64 = 32,          /* about as fast as f32, where most GPUs are 64 times slower */
    HAS_FAST_TENSOR_CORES = 64, /* three f16 products with f32 sums take under half the time of one in f32 */
    IS_MEASURED = 128,          /* our kernels have been timed on it, against NVIDIA's */
    CAN_FP8_MMA = 256,          /* mma.sync for e4m3 and e5m2 */
} Capability;

enum { WARP_SIZE = 32 };

/* All that an implementation's support and plan may depend on. */
typedef struct {
    char name[128];
    char arch[16]; /* what kernels are compiled for: "sm_90a" */
    int compute;   /* compute capability: 90 for 9.0 */
    int sm_count;  /* cores, on the CPU */
    int threads_per_sm;
    int shared_per_block; /* bytes, with the opt-in that launches make by themselves */
    int shared_per_sm;
    int clock_khz;    /* the highest SM clock */
    int64_t l2_bytes; /* the last level of cache, on the CPU */
    int64_t memory_bytes;
    double peak_bandwidth; /* bytes a second; 0 if unknown */
    unsigned withheld;     /* the Capability bits that a plan must do without, though the GPU has them */
} DeviceInfo;

/* Whether a GPU has all of some Capability bits. */
bool device_can(const DeviceInfo *info, unsigned capabilities);

/* A GPU as a plan sees it when it may use only what another has too. */
DeviceInfo device_held_to(const DeviceInfo *own, const DeviceInfo *other);

typedef struct Device Device;

/* Each device's own handles. A NULL stream is the default one: it and the others wait for one another. */
typedef struct Stream Stream;
typedef struct Event Event;
typedef struct Capture Capture;

enum { FENCE_BYTES = 32 << 20 }; /* a multiple of every device's page */

/* Work is queued on `device->stream`. */
typedef struct {
    Status (*allocate)(Device *, int64_t bytes, void **data);
    void (*release)(Device *, void *data, int64_t bytes); /* after the queued work of every stream */
    Status (*free_memory)(Device *, int64_t *bytes);      /* what an allocation could get now */
    /* Whole pages with FENCE_BYTES of unmapped addresses on each side. Rounds `bytes` up to them.
     * NULL for a GPU with no virtual memory. */
    Status (*allocate_fenced)(Device *, int64_t *bytes, void **data);
    void (*release_fenced)(Device *, void *data, int64_t bytes);
    /* Either side may be host memory. Without `wait`, pinned memory is still in use on return. */
    Status (*copy)(Device *, void *to, const void *from, int64_t bytes, bool wait);
    Status (*sync)(Device *);

    Status (*stream_create)(Device *, Stream **);
    void (*stream_destroy)(Device *, Stream *);
    Status (*stream_sync)(Device *, Stream *);
    Status (*stream_wait)(Device *, Stream *, Event *);

    Status (*event_create)(Device *, Event **);
    void (*event_destroy)(Device *, Event *);
    Status (*event_record)(Device *, Event *, Stream *);
    Status (*event_sync)(Device *, Event *);
    Status (*event_elapsed)(Device *, Event *start, Event *stop, double *seconds); /* of finished events */

    /* Pushes everything out of the last level of cache by reading, which leaves no dirty lines behind. */
    Status (*evict_cache)(Device *);

    /* NULL where the device has no graphs of its own. Ending a capture yields NULL if it fails. */
    Status (*capture_begin)(Device *);
    Status (*capture_end)(Device *, Capture **, int64_t *nodes);
    Status (*capture_launch)(Device *, Capture *);
    void (*capture_renew)(Device *, Capture *);
    void (*capture_destroy)(Device *, Capture *);
} DeviceCalls;

struct Device {
    DeviceKind kind;
    int ordinal;
    char label[20]; /* "cpu", "cuda:0", "emu:sm_80" */
    bool described; /* a GPU on paper: kernels are planned and compiled for it, and nothing runs */
    bool emulated;  /* a GPU in the emulator, whose memory is the host's */
    DeviceInfo info;
    const DeviceCalls *calls;

    Stream *stream;
    struct Graph *recording; /* the graph that work is going into, if any: see ops/graph.h */

    int64_t bytes_in_use, peak_bytes, storage_count;
    int64_t collect_at; /* the bindings collect garbage before bytes_in_use passes this */
};

static inline bool device_is_real_gpu(const Device *device) {
    return device->kind == DEVICE_CUDA && !device->described && !device->emulated;
}

/* The CPU, or an emulated GPU. */
static inline bool device_is_on_host(const Device *device) {
    return device->kind == DEVICE_CPU || device->emulated;
}

/* Refuses what would wait for the device while a graph is being recorded. */
static inline Status device_may_wait(const Device *device) {
    if (!device->recording) return STATUS_OK;
    return fail(STATUS_INVALID, "cannot synchronise with the device while a graph is being recorded");
}
