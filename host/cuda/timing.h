/* What fair timing needs from a GPU, besides events. */
#pragma once

#include "core/device.h"

/* Queues a kernel that holds back all later work until the gate is opened, or for 50 ms at most. The host can
 * then queue a whole span before any of it starts, so the span has no gaps between launches. */
Status cuda_gate_close(Device *device);
void cuda_gate_open(Device *device); /* repeatable */

typedef enum {
    GATE_HELD,
    GATE_WAITED_AT, /* gpulua had to wait for the device, and opened it early */
    GATE_TIMED_OUT, /* the host was slow, or was blocked: by a full launch queue, or in a library that waits
                     */
} GateOutcome;

/* What became of the latest gate, once the work behind it has finished. */
GateOutcome cuda_gate_outcome(Device *device);

/* Waits for the queued work, then makes L2's persisting lines ordinary ones, which a flush can evict. It also
 * undoes what a program has changed to make more: the size of their part of L2, and the stream's window. */
Status cuda_reset_persisting(Device *device);

/* Waits for the queued work, and measures the SM clock right after it. */
Status cuda_measure_clock(Device *device, double *megahertz);
