/* The module "gpu.json". */
#pragma once

#include <lua.h>

int luaopen_gpu_json(lua_State *L);
