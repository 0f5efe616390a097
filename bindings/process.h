/* The module "gpu.process": child processes, and the pipes to them. */
#pragma once

#include <lua.h>

int luaopen_gpu_process(lua_State *L);
