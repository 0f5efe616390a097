/* One call of a user's host function. gpulua fills the first part, and host_function.cuh the rest. */
#pragma once

typedef struct {
    void **arguments; /* a pointer to each parameter's bytes */
    void *function;   /* the address of a built library's function */
    int on_gpu;       /* whether a GPU's context is current */

    unsigned long long result; /* the bytes of a returned number */
    char failure[1024];        /* what went wrong, to follow the function's name; empty if nothing did */
} GpuluaCall;
