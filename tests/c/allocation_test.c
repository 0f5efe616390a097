/* Runs tests/misuse/starve.lua in a Lua state whose allocations, and the host's, can be made to fail.
 * The build has the linker send the C library's allocating functions through the wrappers below. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <lauxlib.h>
#include <lualib.h>

#include "app/modules.h"

static lua_State *state;
static lua_Integer count, first, last; /* of the allocations since `disturb` began */
static bool collecting;

static bool refuse(void) {
    /* Lua drops a finaliser that it has no memory to call, and no program can mend that. */
    if (first == 0 || lua_gc(state, LUA_GCISRUNNING) < 0 || ++count < first) return false;
    if (collecting && count == first) lua_gc(state, LUA_GCRESTART); /* it steps at its next chance */
    return count <= last;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, failure)     \
    type __real_##name parameters;                           \
    type __wrap_##name parameters {                          \
        return refuse() ? failure : __real_##name arguments; \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t items, size_t size), (items, size), NULL)
WRAP(void *, realloc, (void *block, size_t size), (block, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size), 1)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
    if (size > 0) return realloc(block, size);
    free(block);
    return NULL;
}

/* disturb(first, failures, fn, ...) calls fn, and fails that many of its allocations from the `first` on.
 * With no failures, the collector runs there instead. Returns how many it made, then what pcall would. */
static int disturb(lua_State *L) {
    lua_Integer from = luaL_checkinteger(L, 1), failures = luaL_checkinteger(L, 2);
    count = 0, first = from, last = from + failures - 1, collecting = failures == 0;
    int outcome = lua_pcall(L, lua_gettop(L) - 3, 1, 0);
    first = 0;
    lua_pushinteger(L, count);
    lua_pushboolean(L, outcome == LUA_OK);
    lua_pushvalue(L, 3);
    return 3;
}

int main(int argc, char **argv) {
    setenv("GPULUA_DEVICE", "cpu", 1);
    lua_State *L = state = lua_newstate(allocate, NULL);
    lua_gc(L, LUA_GCGEN, 0, 0);
    luaL_openlibs(L);
    modules_install(L);
    lua_register(L, "disturb", disturb);
    bool failed = luaL_loadfile(L, MISUSE_FOLDER "/starve.lua") != LUA_OK;
    lua_pushliteral(L, MISUSE_FOLDER);
    for (int i = 1; i < argc; i++)
        lua_pushstring(L, argv[i]);
    failed = failed || lua_pcall(L, argc, 0, 0) != LUA_OK;
    if (failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return failed;
}
