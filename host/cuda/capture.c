/* CUDA graphs. A capture runs on a stream of its own that the default stream ignores, in the relaxed mode, so
 * that allocating, freeing and loading modules go on as usual beside it. */
#include "cuda/context.h"

Status cuda_capture_begin(Device *device) {
    Gpu *gpu = gpu_of(device);
    TRY(cuda_enter(device));
    if (!gpu->capture_stream) TRY(DRIVER(cuStreamCreate, &gpu->capture_stream, CU_STREAM_NON_BLOCKING));
    TRY(DRIVER(cuStreamBeginCapture, gpu->capture_stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    gpu->stream_before_capture = device->stream;
    device->stream = (Stream *)gpu->capture_stream;
    return STATUS_OK;
}

Status cuda_capture_end(Device *device, Capture **capture, int64_t *nodes) {
    Gpu *gpu = gpu_of(device);
    *capture = NULL;
    device->stream = gpu->stream_before_capture;
    TRY(cuda_enter(device));
    CUgraph graph = NULL;
    TRY(DRIVER(cuStreamEndCapture, gpu->capture_stream, &graph));
    CUgraphExec executable = NULL;
    size_t count = 0;
    Status status = DRIVER(cuGraphGetNodes, graph, NULL, &count);
    *nodes = (int64_t)count;
    if (status == STATUS_OK) status = DRIVER(cuGraphInstantiate, &executable, graph, 0);
    driver.cuGraphDestroy(graph);
    if (status == STATUS_OK) *capture = (Capture *)executable;
    return status;
}

Status cuda_capture_launch(Device *device, Capture *capture) {
    TRY(cuda_enter(device));
    return DRIVER(cuGraphLaunch, (CUgraphExec)capture, stream_of(device));
}

void cuda_capture_destroy(Device *device, Capture *capture) {
    if (cuda_enter(device) == STATUS_OK) driver.cuGraphExecDestroy((CUgraphExec)capture);
}
