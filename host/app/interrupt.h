/* Ctrl-C. It becomes the Lua error "interrupted", and grows more forceful for as long as the code goes on:
 *
 *   at once      one error, so that handlers and <close> variables can tidy up
 *   a little on  an error at every instruction, which no pcall in a loop can outlast
 *   later still  the code is stuck in C: the process exits, or in the REPL the next Ctrl-C makes it */
#pragma once

#include <lua.h>

/* Takes over SIGINT and SIGALRM on behalf of this state. */
void interrupt_install(lua_State *L);

/* The module "gpu.interrupt". */
int luaopen_gpu_interrupt(lua_State *L);
