/* The module "gpu.system": the calls to the operating system that Lua lacks. */
#pragma once

#include <lua.h>

int luaopen_gpu_system(lua_State *L);
