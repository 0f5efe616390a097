/* The program: makes a Lua state and hands the command line to scripts/gpu/cli/init.lua. */
#include <stdio.h>
#include <stdlib.h>

#include <lauxlib.h>
#include <lualib.h>

#include "app/interrupt.h"
#include "app/modules.h"

/* Frequent minor collections reuse the memory of dead tensors while it is still in the cache. */
enum { MINOR_GROWTH_PERCENT = 5 };

/* Takes argv and returns the exit code. */
static int protected_main(lua_State *L) {
    char **argv = lua_touserdata(L, 1);
    /* As in lua5.4. The incremental collector counts garbage that awaits its finaliser as live, and so lets
     * ever more small tensors pile up. */
    lua_gc(L, LUA_GCGEN, MINOR_GROWTH_PERCENT, 0);
    luaL_openlibs(L);
    modules_install(L);
    interrupt_install(L);

    lua_getglobal(L, "require");
    lua_pushliteral(L, "gpu.cli");
    lua_call(L, 1, 1);
    lua_newtable(L);
    for (int i = 0; argv[i]; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

int main(int argc, char **argv) {
    lua_State *L = luaL_newstate();
    if (!L) {
        fputs("gpulua: not enough memory\n", stderr);
        return EXIT_FAILURE;
    }
    lua_pushcfunction(L, protected_main);
    lua_pushlightuserdata(L, argv);
    int code = EXIT_FAILURE;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK) {
        code = (int)lua_tointeger(L, -1);
    } else {
        fprintf(stderr, "gpulua: %s\n", lua_tostring(L, -1));
    }
    lua_close(L);

    /* Results that went to a full disk are lost, which must not look like success. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_SUCCESS) {
        fputs("gpulua: could not write to the standard output\n", stderr);
        return EXIT_FAILURE;
    }
    return code;
}
