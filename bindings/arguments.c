#include "bindings/arguments.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

void register_variant(lua_State *L, const char *name, lua_CFunction function, int variant) {
    lua_pushstring(L, strncmp(name, "__", 2) == 0 ? name + 2 : name);
    lua_pushinteger(L, variant);
    lua_pushcclosure(L, function, 2);
    lua_setfield(L, -2, name);
}

int function_variant(lua_State *L) {
    return (int)lua_tointeger(L, lua_upvalueindex(2));
}

void register_functions(lua_State *L, const luaL_Reg *functions) {
    for (; functions->name; functions++)
        register_variant(L, functions->name, functions->func, 0);
}

void register_type(lua_State *L, const char *type, const luaL_Reg *methods) {
    luaL_newmetatable(L, type);
    register_functions(L, methods);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
}

void *push_object(lua_State *L, const char *type, size_t size) {
    void *object = memset(lua_newuserdatauv(L, size, 0), 0, size);
    luaL_setmetatable(L, type);
    return object;
}

void *push_closing(lua_State *L, const char *type, size_t size) {
    void *object = push_object(L, type, size);
    lua_toclose(L, -1);
    return object;
}

void *check_object(lua_State *L, int index, const char *type, const char *what) {
    void *object = luaL_testudata(L, index, type);
    if (object) return object;
    char expected[64];
    snprintf(expected, sizeof expected, "a %s", type);
    raise_expected(L, index, what, expected);
}

int64_t check_integer(lua_State *L, int index, const char *what) {
    int whole = 0;
    int64_t value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &whole) : 0;
    if (!whole) {
        bool too_large = lua_type(L, index) == LUA_TNUMBER && fabs(lua_tonumber(L, index)) >= 0x1p63;
        raise_expected(L, index, what,
                       too_large ? "an integer that does not overflow 64 bits" : "an integer");
    }
    return value;
}

int64_t check_integer_in(lua_State *L, int index, const char *what, int64_t min, int64_t max) {
    int64_t value = check_integer(L, index, what);
    if (value < min && max == INT64_MAX)
        raise_error(L, "%s must be at least %" PRId64 ", got %" PRId64, what, min, value);
    if (value < min || value > max)
        raise_error(L, "%s must be from %" PRId64 " to %" PRId64 ", got %" PRId64, what, min, max, value);
    return value;
}

double check_number(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TNUMBER) raise_expected(L, index, what, "a number");
    return lua_tonumber(L, index);
}

bool check_boolean(lua_State *L, int index, const char *what) {
    if (!lua_isboolean(L, index)) raise_expected(L, index, what, "true or false");
    return lua_toboolean(L, index);
}

const char *check_string(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TSTRING) raise_expected(L, index, what, "a string");
    size_t length = 0;
    const char *text = lua_tolstring(L, index, &length);
    if (strlen(text) != length) raise_error(L, "%s must not contain a zero byte", what);
    return text;
}

void check_function(lua_State *L, int index, const char *what) {
    if (!lua_isfunction(L, index)) raise_expected(L, index, what, "a function");
}

static int find_name(const char *name, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (strcmp(name, names[i]) == 0) return i;
    return -1;
}

int check_name(lua_State *L, int index, const char *what, const char *const *names) {
    const char *name = check_string(L, index, what);
    int place = find_name(name, names);
    if (place < 0) raise_unknown(L, what, name, names);
    return place;
}

int64_t check_list(lua_State *L, int index, const char *what) {
    if (!lua_istable(L, index)) raise_expected(L, index, what, "a list in braces");
    index = lua_absindex(L, index);
    int64_t count = 0, last = 0;
    for (lua_pushnil(L); lua_next(L, index); count++) {
        lua_pop(L, 1);
        if (!lua_isinteger(L, -1) || lua_tointeger(L, -1) < 1)
            raise_error(L, "%s must be a list, but it has the key %s", what, push_description(L, -1));
        if (lua_tointeger(L, -1) > last) last = lua_tointeger(L, -1);
    }
    if (last != count)
        raise_error(L, "%s must be a list with no gaps, but an item before number %" PRId64 " is nil", what,
                    last);
    return count;
}

void check_argument_count(lua_State *L, int count) {
    for (int extra = count + 1; extra <= lua_gettop(L); extra++)
        if (!lua_isnil(L, extra))
            raise_error(L, "too many arguments: the last, %s, is not expected", push_description(L, -1));
    lua_settop(L, count);
}

void check_options(lua_State *L, int options, const char *const *names) {
    if (!lua_isnoneornil(L, options) && !lua_istable(L, options))
        raise_expected(L, options, "the options", "a table");
    check_argument_count(L, options);
    if (lua_isnil(L, options)) return;
    for (lua_pushnil(L); lua_next(L, options);) {
        lua_pop(L, 1);
        if (lua_type(L, -1) != LUA_TSTRING) raise_expected(L, -1, "each key of the options", "a name");
        check_name(L, -1, "option", names);
    }
}

bool push_option(lua_State *L, int options, const char *name) {
    if (!lua_istable(L, options)) return false;
    options = lua_absindex(L, options);
    lua_pushstring(L, name);
    /* Raw, so that no script runs, and frees a tensor, halfway through a binding. */
    if (lua_rawget(L, options) != LUA_TNIL) return true;
    lua_pop(L, 1);
    return false;
}

int64_t option_integer(lua_State *L, int options, const char *name, int64_t preset, int64_t min,
                       int64_t max) {
    if (!push_option(L, options, name)) return preset;
    int64_t value = check_integer_in(L, -1, name, min, max);
    lua_pop(L, 1);
    return value;
}

double option_number(lua_State *L, int options, const char *name, double preset) {
    if (!push_option(L, options, name)) return preset;
    double value = check_number(L, -1, name);
    lua_pop(L, 1);
    return value;
}

bool option_boolean(lua_State *L, int options, const char *name, bool preset) {
    if (!push_option(L, options, name)) return preset;
    bool value = check_boolean(L, -1, name);
    lua_pop(L, 1);
    return value;
}

int option_name(lua_State *L, int options, const char *name, int preset, const char *const *names) {
    if (!push_option(L, options, name)) return preset;
    int place = check_name(L, -1, name, names);
    lua_pop(L, 1);
    return place;
}

void set_integer(lua_State *L, const char *key, int64_t value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void set_number(lua_State *L, const char *key, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

void set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void push_integers(lua_State *L, const int64_t *values, int count) {
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushinteger(L, values[i]);
        lua_rawseti(L, -2, i + 1);
    }
}
