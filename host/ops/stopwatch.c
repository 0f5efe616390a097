#include "ops/stopwatch.h"

#include "cpu/cpu.h"
#include "cuda/foreign.h"
#include "cuda/timing.h"

bool lines_may_persist;

Status stopwatch_start(Stopwatch *watch, Device *device, StopwatchOptions options) {
    if (device->described)
        return fail(STATUS_INVALID, "nothing runs on a described GPU, so nothing can be timed");
    TRY(device_may_wait(device));
    options.gate = options.gate && !options.wall && device->kind == DEVICE_CUDA;
    *watch = (Stopwatch){.device = device, .options = options};
    const DeviceCalls *calls = device->calls;
    TRY(calls->event_create(device, &watch->start));
    TRY(calls->event_create(device, &watch->stop));
    if (options.flush && lines_may_persist && device->kind == DEVICE_CUDA) TRY(cuda_reset_persisting(device));
    if (options.flush) TRY(calls->evict_cache(device));
    if (options.gate) TRY(cuda_gate_close(device));
    if (options.wall) TRY(calls->sync(device));
    if (device->kind == DEVICE_CUDA)
        TRY(cuda_span_begin(device, options.wall ? NULL : watch->start, options.wall ? NULL : watch->stop));
    else
        TRY(calls->event_record(device, watch->start, NULL));
    watch->started = cpu_clock();
    return STATUS_OK;
}

Status stopwatch_stop(Stopwatch *watch, Sample *sample) {
    Device *device = watch->device;
    *sample = (Sample){0};
    if (watch->options.wall) {
        TRY(device->calls->sync(device));
        sample->seconds = cpu_clock() - watch->started;
    } else if (device->kind == DEVICE_CUDA) {
        double queued = 0;
        TRY(cuda_span_end(device, &queued));
        sample->host_seconds = queued - watch->started;
    } else {
        TRY(device->calls->event_record(device, watch->stop, NULL));
    }
    if (watch->options.gate) cuda_gate_open(device);
    if (device->kind == DEVICE_CUDA) TRY(cuda_measure_clock(device, &sample->megahertz));
    GateOutcome outcome = watch->options.gate ? cuda_gate_outcome(device) : GATE_HELD;
    sample->synchronised = outcome == GATE_WAITED_AT;
    sample->timed_out = outcome == GATE_TIMED_OUT;
    if (watch->options.wall) return STATUS_OK;
    return device->calls->event_elapsed(device, watch->start, watch->stop, &sample->seconds);
}

void stopwatch_release(Stopwatch *watch) {
    Device *device = watch->device;
    cuda_span_abandon();
    if (watch->options.gate) cuda_gate_open(device);
    if (watch->start) device->calls->event_destroy(device, watch->start);
    if (watch->stop) device->calls->event_destroy(device, watch->stop);
    *watch = (Stopwatch){0};
}
