/* Streams and events. The default stream is CUDA's legacy one, and all others are "blocking" streams: it
 * waits for them and they for it. So reads, frees and timings on it cover every stream by themselves. */
#include "cuda/context.h"

Status cuda_stream_create(Device *device, Stream **stream) {
    TRY(cuda_enter(device));
    CUstream created = NULL;
    TRY(DRIVER(cuStreamCreate, &created, CU_STREAM_DEFAULT));
    *stream = (Stream *)created;
    gpu_of(device)->stream_count++;
    return STATUS_OK;
}

void cuda_stream_destroy(Device *device, Stream *stream) {
    /* Once it is gone, nothing waits for its work, whose memory might then be handed out again. */
    if (cuda_stream_sync(device, stream) == STATUS_OK) driver.cuStreamDestroy((CUstream)stream);
    if (--gpu_of(device)->stream_count == 0) cuda_release_deferred(gpu_of(device));
}

Status cuda_stream_sync(Device *device, Stream *stream) {
    TRY(cuda_enter_to_wait(device));
    return DRIVER(cuStreamSynchronize, (CUstream)stream);
}

Status cuda_stream_wait(Device *device, Stream *stream, Event *event) {
    TRY(cuda_enter(device));
    return DRIVER(cuStreamWaitEvent, (CUstream)stream, (CUevent)event, CU_EVENT_WAIT_DEFAULT);
}

Status cuda_event_create(Device *device, Event **event) {
    TRY(cuda_enter(device));
    CUevent created = NULL;
    TRY(DRIVER(cuEventCreate, &created, CU_EVENT_DEFAULT));
    *event = (Event *)created;
    return STATUS_OK;
}

void cuda_event_destroy(Device *device, Event *event) {
    if (cuda_enter(device) == STATUS_OK) driver.cuEventDestroy((CUevent)event);
}

Status cuda_event_record(Device *device, Event *event, Stream *stream) {
    TRY(cuda_enter(device));
    return DRIVER(cuEventRecord, (CUevent)event, (CUstream)stream);
}

Status cuda_event_sync(Device *device, Event *event) {
    TRY(cuda_enter_to_wait(device));
    return DRIVER(cuEventSynchronize, (CUevent)event);
}

Status cuda_event_elapsed(Device *device, Event *start, Event *stop, double *seconds) {
    TRY(cuda_enter(device));
    float milliseconds = 0;
    TRY(DRIVER(cuEventElapsedTime, &milliseconds, (CUevent)start, (CUevent)stop));
    *seconds = milliseconds * 1e-3;
    return STATUS_OK;
}
