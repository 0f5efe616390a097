/* The CPU as a device. Work is done when a call returns, so streams order nothing and events are times. */
#pragma once

#include "core/device.h"

Device *cpu_device(void);

/* Monotonic seconds. */
double cpu_clock(void);
