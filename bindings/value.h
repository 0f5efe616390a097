/* Lua's numbers and booleans as elements of a dtype. */
#pragma once

#include "bindings/arguments.h"
#include "core/dtype.h"

/* Floats round to the dtype; an integer dtype takes only what it holds exactly. As in Lua itself,
 * a u64 from 2^63 up is the negative integer with the same bits. */
bool test_value(lua_State *L, int index, DType dtype, Value *value);
Value check_value(lua_State *L, int index, const char *what, DType dtype);

void push_value(lua_State *L, DType dtype, Value value);

DType check_dtype(lua_State *L, int index);
