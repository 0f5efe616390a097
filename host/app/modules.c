#include "app/modules.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>

#include "app/editline.h"
#include "app/interrupt.h"
#include "bindings/json.h"
#include "bindings/native.h"
#include "bindings/process.h"
#include "bindings/system.h"
#include "core/embedded.h"

static const EmbeddedFile *find_module(lua_State *L, const char *name) {
    const char *stem = luaL_gsub(L, name, ".", "/");
    const EmbeddedFile *file = embedded_find(lua_pushfstring(L, "%s.lua", stem));
    return file ? file : embedded_find(lua_pushfstring(L, "%s/init.lua", stem));
}

static int search_embedded(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const EmbeddedFile *file = find_module(L, name);
    if (!file) {
        lua_pushfstring(L, "no module '%s' inside gpulua", name);
        return 1;
    }
    const char *chunk_name = lua_pushfstring(L, "@%s", file->path);
    if (luaL_loadbufferx(L, file->data, file->size, chunk_name, "t") != LUA_OK) return lua_error(L);
    lua_pushstring(L, file->path);
    return 2;
}

static int binary_files(lua_State *L) {
    lua_newtable(L);
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        lua_pushstring(L, file->path);
        lua_rawseti(L, -2, file - embedded_files + 1);
    }
    return 1;
}

static int binary_read(lua_State *L) {
    const EmbeddedFile *file = embedded_find(luaL_checkstring(L, 1));
    if (file)
        lua_pushlstring(L, file->data, file->size);
    else
        lua_pushnil(L);
    return 1;
}

/* Only Lua's library knows them: conda's luaconf.h, for one, leaves their root undefined. */
static int binary_default_paths(lua_State *L) {
    lua_State *fresh = luaL_newstate();
    if (!fresh) return luaL_error(L, "not enough memory");
    lua_pushboolean(fresh, true);
    lua_setfield(fresh, LUA_REGISTRYINDEX, "LUA_NOENV");
    luaL_requiref(fresh, LUA_LOADLIBNAME, luaopen_package, false);
    lua_getfield(fresh, 1, "path");
    lua_getfield(fresh, 1, "cpath");
    lua_pushstring(L, lua_tostring(fresh, 2));
    lua_pushstring(L, lua_tostring(fresh, 3));
    lua_close(fresh);
    return 2;
}

/* The module "gpu.binary": what the build put into the program. */
static int luaopen_gpu_binary(lua_State *L) {
    static const luaL_Reg functions[] = {{"files", binary_files},
                                         {"read", binary_read},
                                         {"default_paths", binary_default_paths},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    lua_pushliteral(L, GPULUA_VERSION);
    lua_setfield(L, -2, "version");
    lua_pushboolean(L, GPULUA_CUDA);
    lua_setfield(L, -2, "cuda");
    return 1;
}

static const luaL_Reg c_modules[] = {
    {"gpu.binary", luaopen_gpu_binary},       {"gpu.editline", luaopen_gpu_editline},
    {"gpu.interrupt", luaopen_gpu_interrupt}, {"gpu.json", luaopen_gpu_json},
    {"gpu.native", luaopen_gpu_native},       {"gpu.process", luaopen_gpu_process},
    {"gpu.system", luaopen_gpu_system},       {NULL, NULL},
};

void modules_install(lua_State *L) {
    enum { AFTER_PRELOAD = 2 };
    int top = lua_gettop(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, c_modules, 0);

    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i >= AFTER_PRELOAD; i--) {
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, search_embedded);
    lua_rawseti(L, -2, AFTER_PRELOAD);
    lua_settop(L, top);
}
