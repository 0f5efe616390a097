/* While a reference is traced, ops go to one Lua handler, which carries an error estimate through them.
 * See scripts/gpu/reference/trace.lua. */
#pragma once

#include "bindings/tensor.h"

extern bool tracing;

/* Ends a binding with handler(name, binding, arguments...), which runs with the trace off. */
int trace_divert(lua_State *L);

/* Tells the handler that the tensor's values are being turned into Lua's. */
void trace_read(lua_State *L, const Tensor *tensor);

/* What a constructor makes when it is asked for `dtype`. */
static inline DType traced_dtype(DType dtype) {
    return tracing && dtype_is_float(dtype) ? DTYPE_F64 : dtype;
}

/* Hands a new tensor to the innermost native.scoped, if there is one. */
void scope_add(lua_State *L, const Tensor *tensor);
