/* The option `impl` of every op. */
#pragma once

#include "bindings/arguments.h"
#include "ops/op.h"

/* Reads a name or a gpu.impl value; without one, what gpu.use set for the op, or else "auto". */
Choice option_impl(lua_State *L, int options, const Op *op, const Device *device);
