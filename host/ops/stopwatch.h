/* Times one span of work on all of a device's streams. How many spans to take, and what to make of them, is
 * decided in Lua. */
#pragma once

#include "core/device.h"

typedef struct {
    bool flush; /* evict the cache first, outside the span */
    bool gate;  /* on a GPU, start the span only when all of it has been queued */
    bool wall;  /* use the host's clock between two syncs, rather than events */
} StopwatchOptions;

typedef struct {
    Device *device;
    StopwatchOptions options;
    Event *start, *stop;
    double started;
} Stopwatch;

typedef struct {
    double seconds;
    double host_seconds; /* what queuing the work took; 0 on the CPU and on the host's clock */
    bool synchronised;   /* the work waited for the device, so the gate did not hold */
    bool timed_out;      /* the gate gave way before all the work was queued */
    double megahertz;    /* the SM clock just after the span; 0 on the CPU */
} Sample;

/* Whether a flush also resets L2's persisting lines. Once the driver has done that, every launch in the
 * process takes longer, so it waits until some code could have made such lines. */
extern bool lines_may_persist;

/* The stopwatch starts zeroed, and is released whatever becomes of these two. */
Status stopwatch_start(Stopwatch *watch, Device *device, StopwatchOptions options);
Status stopwatch_stop(Stopwatch *watch, Sample *sample);
void stopwatch_release(Stopwatch *watch);
