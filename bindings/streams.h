/* Streams as Lua values. */
#pragma once

#include "bindings/arguments.h"
#include "core/device.h"

/* The handle of the stream at `index`, and its device. It raises if the stream cannot be used now. */
Stream *check_stream_handle(lua_State *L, int index, const char *what, Device **device);
