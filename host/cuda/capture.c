/* CUDA graphs. A capture runs on a stream of its own that the default stream ignores, in the relaxed mode, so
 * that allocating, freeing and loading modules go on as usual beside it. */
#include "cuda/context.h"

#include <stdlib.h>

struct Capture {
    CUgraph graph;
    CUgraphExec executable;
};

Status cuda_capture_begin(Device *device) {
    Gpu *gpu = gpu_of(device);
    TRY(cuda_enter(device));
    if (!gpu->capture_stream) TRY(DRIVER(cuStreamCreate, &gpu->capture_stream, CU_STREAM_NON_BLOCKING));
    TRY(DRIVER(cuStreamBeginCapture, gpu->capture_stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    gpu->stream_before_capture = device->stream;
    device->stream = (Stream *)gpu->capture_stream;
    return STATUS_OK;
}

static Status instantiate(CUgraph graph, Capture *capture, int64_t *nodes) {
    size_t count = 0;
    TRY(DRIVER(cuGraphGetNodes, graph, NULL, &count));
    *nodes = (int64_t)count;
    capture->graph = graph;
    return DRIVER(cuGraphInstantiate, &capture->executable, graph, 0);
}

Status cuda_capture_end(Device *device, Capture **capture, int64_t *nodes) {
    Gpu *gpu = gpu_of(device);
    *capture = NULL;
    device->stream = gpu->stream_before_capture;
    TRY(cuda_enter(device));
    CUgraph graph = NULL;
    TRY(DRIVER(cuStreamEndCapture, gpu->capture_stream, &graph));
    Capture *made = calloc(1, sizeof *made);
    Status status = made ? instantiate(graph, made, nodes) : out_of_host_memory();
    if (status == STATUS_OK) {
        *capture = made;
    } else {
        driver.cuGraphDestroy(graph);
        free(made);
    }
    return status;
}

Status cuda_capture_launch(Device *device, Capture *capture) {
    TRY(cuda_enter(device));
    return DRIVER(cuGraphLaunch, capture->executable, stream_of(device));
}

/* The old instance goes last, or the new one would take its place in memory. A graph that allocates cannot
 * have two instances, and keeps the one that it has. */
void cuda_capture_renew(Device *device, Capture *capture) {
    CUgraphExec fresh = NULL;
    if (cuda_enter(device) != STATUS_OK) return;
    if (driver.cuGraphInstantiate(&fresh, capture->graph, 0) != CUDA_SUCCESS) return;
    driver.cuGraphExecDestroy(capture->executable);
    capture->executable = fresh;
}

void cuda_capture_destroy(Device *device, Capture *capture) {
    if (cuda_enter(device) == STATUS_OK) {
        driver.cuGraphExecDestroy(capture->executable);
        driver.cuGraphDestroy(capture->graph);
    }
    free(capture);
}
