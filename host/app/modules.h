/* The modules that are part of the binary. */
#pragma once

#include <lua.h>

/* Lets `require` find the C modules and the embedded Lua files, ahead of anything on disk. */
void modules_install(lua_State *L);
