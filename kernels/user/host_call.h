/* One call of a user's host function. gpulua fills the first part, and host_function.cuh the rest. */
#pragma once

/* A library's PTX, and what the emulator has made of it. */
typedef struct {
    const char *ptx;
    void *program;
} GpuluaModule;

typedef struct {
    GpuluaModule *module;
    const char *symbol;
    unsigned grid[3], block[3];
    unsigned long long shared_bytes;
    int cooperative;
    void **arguments;
} GpuluaLaunch;

/* An emulated GPU, for emulated_runtime.cuh. `launch` and `release` say whether they succeeded. */
typedef struct {
    int (*launch)(const GpuluaLaunch *);
    void *(*variable)(GpuluaModule *, const char *symbol, unsigned long long *bytes);
    void *(*allocate)(unsigned long long bytes);
    int (*release)(void *memory);
    int (*overruns)(const void *memory, unsigned long long bytes); /* starts in a tensor, and ends past it */
    void (*refuse)(const char *what);
    const char *name;
    int compute, sm_count, threads_per_sm, shared_per_block, shared_per_sm, clock_khz, l2_bytes;
    long long memory_bytes;
} GpuluaEmulator;

typedef struct {
    void **arguments; /* a pointer to each parameter's bytes */
    void *function;   /* the address of a built library's function */
    int on_gpu;       /* whether a GPU's context is current, or the GPU is emulated */
    const GpuluaEmulator *emulator;

    unsigned long long result; /* the bytes of a returned number */
    char failure[1024];        /* what went wrong, to follow the function's name; empty if nothing did */
} GpuluaCall;
