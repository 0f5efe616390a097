/* The module "gpu.editline": reads lines from the terminal through libedit, for scripts/gpu/repl. */
#pragma once

#include <lua.h>

int luaopen_gpu_editline(lua_State *L);
