/* How errors are worded and raised. The library's Lua half words its own with the same functions. */
#include "bindings/arguments.h"
#include "bindings/native.h"
#include "core/util.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_QUOTE = 60, REMEMBERED_ERRORS = 64 };

static const char PUBLIC_NAMES[] = "gpu.public_names"; /* in the registry: function -> name */
static const char KINDS[] = "gpu.error_kinds";         /* likewise: the latest errors' messages -> kinds */

static bool is_in_library(const lua_Debug *frame) {
    return strncmp(frame->source, "@gpu/", strlen("@gpu/")) == 0;
}

/* The function that the script called: the running one, or a public function of the library's Lua half that
 * it is working for. A tail call hides its caller, so the search ends there. */
static const char *called_name(lua_State *L) {
    const char *name = lua_tostring(L, lua_upvalueindex(1));
    lua_Debug frame;
    lua_getfield(L, LUA_REGISTRYINDEX, PUBLIC_NAMES);
    for (int level = 1; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Stf", &frame);
        bool named = lua_rawget(L, -2) == LUA_TSTRING;
        if (named) name = lua_tostring(L, -1); /* the table keeps it alive */
        lua_pop(L, 1);
        if (!is_in_library(&frame) || (named && frame.istailcall)) break;
    }
    lua_pop(L, 1);
    return name;
}

/* Pushes "script.lua:3: " for the nearest caller outside the library, or "". */
static void push_caller_position(lua_State *L) {
    lua_Debug frame;
    for (int level = 1; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        if (frame.currentline > 0 && !is_in_library(&frame)) {
            lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
            return;
        }
    }
    lua_pushliteral(L, "");
}

/* Raises the message on top of the stack. Scripts search and join errors as strings, so the kind is kept
 * beside the message rather than in an object. */
static _Noreturn void raise_with_kind(lua_State *L, const char *kind) {
    static unsigned raised;
    luaL_checkstack(L, 3, NULL);
    if (++raised % REMEMBERED_ERRORS == 0) {
        lua_pushnil(L);
        lua_setfield(L, LUA_REGISTRYINDEX, KINDS);
    }
    luaL_getsubtable(L, LUA_REGISTRYINDEX, KINDS);
    lua_pushvalue(L, -2);
    lua_pushstring(L, kind);
    lua_rawset(L, -3);
    lua_pop(L, 1);
    lua_error(L);
    __builtin_unreachable();
}

static void push_message(lua_State *L, const char *text) {
    luaL_checkstack(L, 2, NULL);
    const char *function = called_name(L);
    push_caller_position(L);
    lua_pushfstring(L, "%s%s%s", function ? function : "", function ? ": " : "", text);
    lua_concat(L, 2);
}

void raise_error(lua_State *L, const char *format, ...) {
    char text[MAX_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    push_message(L, text);
    raise_with_kind(L, "error");
}

static const char *kind_of(Status status) {
    switch (status) {
    case STATUS_UNSUPPORTED: return "unsupported";
    case STATUS_NO_MEMORY: return "memory";
    case STATUS_COMPILE: return "compile";
    case STATUS_FAULT: return "crash";
    default: return "error";
    }
}

void raise_status(lua_State *L, Status status) {
    char text[MAX_MESSAGE_BYTES]; /* a finaliser that runs while it is pushed may fail too */
    snprintf(text, sizeof text, "%.*s", (int)sizeof text - 1, status_message());
    push_message(L, text);
    raise_with_kind(L, kind_of(status));
}

const char *push_description(lua_State *L, int index) {
    switch (lua_type(L, index)) {
    case LUA_TNONE: return lua_pushliteral(L, "nil");
    case LUA_TNIL:
    case LUA_TBOOLEAN:
    case LUA_TNUMBER: return luaL_tolstring(L, index, NULL);
    case LUA_TSTRING:
        if (lua_rawlen(L, index) <= LONGEST_QUOTE) return lua_pushfstring(L, "'%s'", lua_tostring(L, index));
        return lua_pushfstring(L, "a string of %I bytes", (lua_Integer)lua_rawlen(L, index));
    default: {
        const char *type = luaL_typename(L, index);
        if (luaL_getmetafield(L, index, "__name") == LUA_TSTRING) type = lua_tostring(L, -1);
        return lua_pushfstring(L, "a %s", type);
    }
    }
}

/* Finds the script's call of the running function. In a reference, the trace has called it a second time. */
static bool find_call(lua_State *L, lua_Debug *call) {
    if (!lua_getstack(L, 0, call)) return false;
    lua_getinfo(L, "nf", call);
    lua_Debug frame;
    for (int level = 1; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Slnf", &frame);
        if (lua_rawequal(L, -1, -2)) *call = frame;
        lua_pop(L, 1);
        if (frame.currentline > 0 && !is_in_library(&frame)) break;
    }
    lua_pop(L, 1);
    return true;
}

/* Whether the running function is a method of a native type, and was called as `object.method(...)`. */
static bool lacks_colon(lua_State *L) {
    lua_Debug frame;
    luaL_checkstack(L, 4, NULL);
    if (!find_call(L, &frame) || strcmp(frame.namewhat, "field") != 0) return false;
    lua_getinfo(L, "f", &frame);
    int function = lua_gettop(L);
    bool found = false;
    for (lua_pushnil(L); !found && lua_next(L, LUA_REGISTRYINDEX); lua_settop(L, function + 1)) {
        if (lua_type(L, -2) != LUA_TSTRING || !lua_istable(L, -1)) continue;
        lua_pushliteral(L, "__methods");
        if (lua_rawget(L, -2) == LUA_TNIL) lua_pop(L, 1);
        lua_pushstring(L, frame.name);
        lua_rawget(L, -2);
        found = lua_rawequal(L, -1, function);
    }
    lua_settop(L, function - 1);
    return found;
}

void raise_expected(lua_State *L, int index, const char *what, const char *expected) {
    bool is_shifted = index == 1 || lua_isnoneornil(L, index); /* as arguments are without `self` */
    const char *got = push_description(L, index);
    raise_error(L, "%s must be %s, got %s%s", what, expected, got,
                is_shifted && lacks_colon(L) ? " (call methods with a colon, not a dot)" : "");
}

/* The insertions, deletions, substitutions and swaps of neighbours that turn `a` into `b`, case aside. */
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, LONGEST_QUOTE), columns = (int)strnlen(b, LONGEST_QUOTE);
    int cost[LONGEST_QUOTE + 1][LONGEST_QUOTE + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int64_t least = i + j;
            if (i > 0 && j > 0) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                least = min_i64(min_i64(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = min_i64(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)least;
        }
    }
    return cost[rows][columns];
}

/* Pushes " (did you mean 'mode'?)", or else " (known: a, b)", or "" if there are no names. */
static const char *push_suggestion(lua_State *L, const char *name, const char *const *names) {
    int64_t length = (int64_t)strlen(name), least = min_i64(max_i64(2, length / 3) + 1, length);
    const char *nearest = NULL;
    for (int i = 0; names[i]; i++) {
        int distance = edit_distance(name, names[i]);
        if (distance >= least) continue;
        least = distance;
        nearest = names[i];
    }
    if (nearest) return lua_pushfstring(L, " (did you mean '%s'?)", nearest);
    luaL_Buffer all;
    luaL_buffinit(L, &all);
    for (int i = 0; names[i]; i++) {
        luaL_addstring(&all, i == 0 ? " (known: " : ", ");
        luaL_addstring(&all, names[i]);
    }
    luaL_addstring(&all, names[0] ? ")" : "");
    luaL_pushresult(&all);
    return lua_tostring(L, -1);
}

void raise_unknown(lua_State *L, const char *what, const char *name, const char *const *names) {
    raise_error(L, "unknown %s '%.*s'%s", what, LONGEST_QUOTE, name, push_suggestion(L, name, names));
}

static int caller_position(lua_State *L) {
    push_caller_position(L);
    return 1;
}

/* raise(kind, message) */
static int raise_kind(lua_State *L) {
    const char *kind = luaL_checkstring(L, 1);
    luaL_checkstring(L, 2);
    lua_settop(L, 2);
    raise_with_kind(L, kind);
}

static int error_kind(lua_State *L) {
    lua_settop(L, 1);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, KINDS);
    lua_pushvalue(L, 1);
    lua_rawget(L, -2);
    return 1;
}

static int describe(lua_State *L) {
    push_description(L, 1);
    return 1;
}

static int suggest(lua_State *L) {
    luaL_checkany(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    int count = (int)luaL_len(L, 2);
    const char **names = (const char **)lua_newuserdatauv(L, (count + 1) * sizeof *names, 0);
    luaL_checkstack(L, count + LUA_MINSTACK, "too many names");
    for (int i = 0; i < count; i++) {
        lua_geti(L, 2, i + 1);
        names[i] = luaL_tolstring(L, -1, NULL);
        lua_remove(L, -2);
    }
    names[count] = NULL;
    push_suggestion(L, luaL_tolstring(L, 1, NULL), names);
    return 1;
}

void open_errors(lua_State *L) {
    static const luaL_Reg functions[] = {{"caller_position", caller_position},
                                         {"describe", describe},
                                         {"suggest", suggest},
                                         {"raise", raise_kind},
                                         {"error_kind", error_kind},
                                         {NULL, NULL}};
    register_functions(L, functions);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, PUBLIC_NAMES);
    lua_setfield(L, -2, "public_names");
}
