/* Devices by name, and the default one. */
#pragma once

#include "bindings/arguments.h"
#include "core/device.h"

/* Chosen on first use: $GPULUA_DEVICE, or else cuda:0, or else the CPU, with the reason on stderr. */
Device *default_device(lua_State *L);

/* "cpu", "cuda" or "cuda:N". */
Device *check_device(lua_State *L, int index);

/* The option `device`, or the default device. */
Device *option_device(lua_State *L, int options);

/* Makes `device` the default, and the meaning of "cuda"; returns what to pass here to undo that. */
Device *swap_default_device(Device *device);
