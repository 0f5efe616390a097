// The three kernels that surround a timed span: evict L2, hold the stream, read the clock.
#include "kernels/prelude.cuh"
#include "kernels/timing/args.h"

__device__ inline u64 nanoseconds_now() {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Evicts by reading. Writing would leave dirty lines, and the timed kernel would pay for writing them back.
__global__ void timing_evict(EvictArgs args) {
    using Line = Packet<u32, 4>;
    Line *filler = static_cast<Line *>(args.filler);
    i64 count = args.bytes / sizeof(Line), threads = i64(gridDim.x) * blockDim.x;
    u32 sum = 0;
#pragma unroll 4
    for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) {
        Line line = filler[i];
        sum += line[0] ^ line[1] ^ line[2] ^ line[3];
    }
    if (sum == 0x9e3779b9) filler[0][0] = 0; // next to never; it keeps the loads from being optimised away
}

__global__ void timing_gate(GateArgs args) {
    u64 deadline = nanoseconds_now() + args.nanoseconds;
    while (args.gate->opened < args.number) {
        if (nanoseconds_now() > deadline) {
            args.gate->timed_out = args.number;
            return;
        }
    }
}

// The timer ticks coarsely on some GPUs, so both ends of the span are taken just as it ticks.
__global__ void timing_clock(GateArgs args) {
    u64 before = nanoseconds_now(), start, stop;
    do
        start = nanoseconds_now();
    while (start == before);
    i64 first_cycle = clock64();
    do
        stop = nanoseconds_now();
    while (stop < start + args.nanoseconds);
    args.gate->cycles = clock64() - first_cycle;
    args.gate->nanoseconds = stop - start;
}
