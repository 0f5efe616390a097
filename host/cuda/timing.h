/* What fair timing needs from a GPU, besides events. */
#pragma once

#include "core/device.h"

/* Queues a kernel that holds back all later work until the gate is opened, or for 50 ms at most. The host can
 * then queue a whole span before any of it starts, so the span has no gaps between launches. */
Status cuda_gate_close(Device *device);
void cuda_gate_open(Device *device); /* repeatable */

/* Once the work behind the latest gate has finished: whether that gate held until it was opened. It does not
 * if something waited for the device in the meantime. */
bool cuda_gate_held(Device *device);

/* Waits for the queued work, and measures the SM clock right after it. */
Status cuda_measure_clock(Device *device, double *megahertz);
