/* Lua values as the arguments of a user's kernel or host function, checked against its parameters. */
#pragma once

#include "bindings/arguments.h"
#include "core/tensor.h"

typedef enum {
    PARAMETER_NUMBER,  /* of `dtype` */
    PARAMETER_POINTER, /* to `dtype`, or to anything if that is DTYPE_COUNT */
    PARAMETER_STRUCT,
    PARAMETER_INTEGER, /* as PTX declares one: of either sign, or an address */
    PARAMETER_UNTYPED, /* only its size is known */
    PARAMETER_STREAM,  /* nil is left for the caller to fill in */
} ParameterKind;

typedef struct {
    ParameterKind kind;
    DType dtype;
    bool on_host; /* a host function's, which takes the CPU's memory too */
    int64_t size;
    uintptr_t alignment; /* of what a pointer points to: a power of two */
    char label[200];     /* for messages: "saxpy: argument 3 (const float* x)" */
    uint64_t word;       /* the argument of the launch under way, unless that is a gpu.bytes */
    /* The last tensor whose layout passed, and tensors_collected then. A layout never changes. */
    const Tensor *passed;
    uint64_t passed_when;
} Parameter;

/* Reads a gpu.kernel.Parameter table from the top of the stack. */
Parameter check_parameter(lua_State *L);

/* Points `arguments` to the bytes of the values from `first` on, which last until the next call. If any are
 * a GPU's, it sets `*device` to the one that they must share. A graph that is being recorded holds them. */
void check_arguments(lua_State *L, int first, int count, Parameter *parameters, void **arguments,
                     Device **device);
