/* The state of one GPU, and the DeviceCalls that the files of this room supply. Private to the room. */
#pragma once

#include "cuda/device.h"
#include "cuda/driver.h"

typedef struct {
    CUdeviceptr *blocks;
    int count;
    size_t capacity;
} BlockList;

/* Freed blocks of one small size, kept for the next allocation of that size. */
typedef struct {
    int64_t bytes;
    BlockList list;
} Shelf;

typedef struct {
    void *data; /* NULL for an empty place */
    int64_t bytes;
    bool lent;
} Workspace;

enum { KEPT_WORKSPACES = 16, SHELF_BITS = 6, SHELF_COUNT = 1 << SHELF_BITS };

typedef struct {
    Device device; /* first, so that the two pointers convert */
    DeviceCalls calls;
    CUdevice handle;
    CUcontext context;
    const char *fault; /* what killed the context, if anything has */

    CUmemoryPool pool; /* NULL if the GPU has none, as many virtual ones do */
    Shelf shelves[SHELF_COUNT];
    int64_t shelved_bytes;
    BlockList deferred; /* freed while other streams may be using them */
    int64_t deferred_bytes;
    Workspace workspaces[KEPT_WORKSPACES];

    int stream_count; /* besides the default one */
    CUstream capture_stream;
    Stream *stream_before_capture;

    void *filler;            /* what evicts L2 */
    size_t persisting_bytes; /* the part of L2 that the context set aside for persisting lines at its start */
    struct Gate *gate;
    bool gate_closed, waited_at_gate;
    CUevent all_work; /* stands for the work of every stream; NULL until foreign code has run */
} Gpu;

static inline Gpu *gpu_of(Device *device) {
    return (Gpu *)device;
}

static inline CUstream stream_of(const Device *device) {
    return (CUstream)device->stream;
}

static inline void *pointer_of(CUdeviceptr address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
    return (void *)(uintptr_t)address;
}

/* Marks the current device as dead, and fails with the error that it gives from now on. */
Status cuda_mark_dead(const char *fault);

/* cuda_enter for a call that waits for the GPU, which a closed timing gate would hold up. */
Status cuda_enter_to_wait(Device *device);

Status cuda_open_pool(Gpu *gpu);
Status cuda_allocate(Device *device, int64_t bytes, void **data);
void cuda_release(Device *device, void *data, int64_t bytes);
void cuda_release_deferred(Gpu *gpu);
Status cuda_trim_pool(Gpu *gpu); /* returns to the system all that is not in use */
Status cuda_free_memory(Device *device, int64_t *bytes);
Status cuda_copy(Device *device, void *to, const void *from, int64_t bytes, bool wait);

void cuda_drop_workspaces(Gpu *gpu); /* those that are not lent */
int64_t cuda_workspace_bytes(const Gpu *gpu, bool lent);

Status cuda_allocate_fenced(Device *device, int64_t *bytes, void **data);
void cuda_release_fenced(Device *device, void *data, int64_t bytes);

Status cuda_stream_create(Device *device, Stream **stream);
void cuda_stream_destroy(Device *device, Stream *stream);
Status cuda_stream_sync(Device *device, Stream *stream);
Status cuda_stream_wait(Device *device, Stream *stream, Event *event);
Status cuda_event_create(Device *device, Event **event);
void cuda_event_destroy(Device *device, Event *event);
Status cuda_event_record(Device *device, Event *event, Stream *stream);
Status cuda_event_sync(Device *device, Event *event);
Status cuda_event_elapsed(Device *device, Event *start, Event *stop, double *seconds);

Status cuda_capture_begin(Device *device);
Status cuda_capture_end(Device *device, Capture **capture, int64_t *nodes);
Status cuda_capture_launch(Device *device, Capture *capture);
void cuda_capture_renew(Device *device, Capture *capture);
void cuda_capture_destroy(Device *device, Capture *capture);

Status cuda_evict_cache(Device *device);
