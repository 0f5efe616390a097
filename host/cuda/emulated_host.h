/* What a host function's stand-in for the CUDA runtime, kernels/user/emulated_runtime.cuh, asks of gpulua. */
#pragma once

#include "core/device.h"
#include "kernels/user/host_call.h"

/* Before a call on an emulated GPU. */
const GpuluaEmulator *emulated_host_enter(Device *emulated);

/* After it: the first fault of its kernels, or the first refusal. */
Status emulated_host_leave(void);
