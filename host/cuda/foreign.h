/* Keeps foreign code (a host function, or Python) in order with gpulua's work, and inside a timed span.
 *
 * Such code may use non-blocking streams, which the default stream does not wait for. It may wait for the
 * device, which a closed gate would hold up. And it may leave a thread behind that launches later. */
#pragma once

#include "core/device.h"

/* Around each call. Outside a span, both wait for the device. */
Status cuda_foreign_enter(Device *device);
Status cuda_foreign_leave(Device *device);

/* Records `start`, before all later work. A span on the host's clock has no events. */
Status cuda_span_begin(Device *device, Event *start, Event *stop);

/* Records `stop`, after all the work. If the code has ended by waiting for the device, that was done before
 * its wait, so the wait is not timed. `queued` is cpu_clock when it was recorded. */
Status cuda_span_end(Device *device, double *queued);

/* For a span that may not have been ended. */
void cuda_span_abandon(void);

typedef struct {
    int64_t calls;        /* of foreign code, so far */
    int64_t late_work;    /* launches and copies by another thread, after such a call had returned */
    const char *deafness; /* why late work cannot be noticed, or NULL */
} ForeignRecord;

ForeignRecord cuda_foreign_record(void);
