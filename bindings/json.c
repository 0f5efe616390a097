/* scripts/types/json.lua says how Lua values and JSON map to each other. */
#include "bindings/json.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "bindings/arguments.h"
#include "io/json_memory.h"

#define DOCUMENT "gpu.json.Document"
#define OBJECT "gpu.json.object" /* the metatable that makes an empty table an object */

enum { MAX_DEPTH = 200, SLOTS_A_LEVEL = 4 };

/* Owns what jansson allocated, so that an error at any point leaks nothing. */
typedef struct {
    json_t *root;
    char *text;
} Document;

static int document_release(lua_State *L) {
    Document *document = lua_touserdata(L, 1);
    json_decref(document->root);
    free(document->text);
    *document = (Document){0};
    return 0;
}

/* jansson refuses a string for one of two reasons, and does not say which. */
static _Noreturn void raise_refusal(lua_State *L, const char *what) {
    check_status(L, json_had_memory());
    raise_error(L, "%s is not valid UTF-8", what);
}

static Document *push_document(lua_State *L) {
    json_watch_memory();
    return push_closing(L, DOCUMENT, sizeof(Document));
}

/* Whether the table on top has the keys 1 to n and no others. */
static bool is_array(lua_State *L) {
    lua_Unsigned length = lua_rawlen(L, -1);
    lua_Unsigned count = 0;
    for (lua_pushnil(L); lua_next(L, -2); count++) {
        lua_pop(L, 1);
        if (!lua_isinteger(L, -1) || (lua_Unsigned)lua_tointeger(L, -1) - 1 >= length) {
            lua_pop(L, 1);
            return false;
        }
    }
    if (count > 0 || !lua_getmetatable(L, -1)) return count == length;
    luaL_getmetatable(L, OBJECT);
    bool marked = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return !marked;
}

/* The node for the value on top; that of a table is still empty. NULL if memory ran out. */
static json_t *new_node(lua_State *L) {
    switch (lua_type(L, -1)) {
    case LUA_TNIL: return json_null();
    case LUA_TBOOLEAN: return json_boolean(lua_toboolean(L, -1));
    case LUA_TTABLE: return is_array(L) ? json_array() : json_object();
    case LUA_TNUMBER:
        if (lua_isinteger(L, -1)) return json_integer(lua_tointeger(L, -1));
        if (isfinite(lua_tonumber(L, -1))) return json_real(lua_tonumber(L, -1));
        raise_error(L, "JSON has no number %g", lua_tonumber(L, -1));
    case LUA_TSTRING: {
        json_t *node = json_stringn(lua_tostring(L, -1), lua_rawlen(L, -1));
        if (!node) raise_refusal(L, "a string");
        return node;
    }
    default:
        if (lua_islightuserdata(L, -1) && !lua_touserdata(L, -1)) return json_null();
        raise_error(L, "cannot encode a %s", luaL_typename(L, -1));
    }
}

/* Fills the node of the table on top. A child joins its parent first, so that the document owns it. */
static void fill_node(lua_State *L, json_t *node, int depth) {
    if (!lua_istable(L, -1)) return;
    if (depth > MAX_DEPTH) raise_error(L, "a table holds itself, or nests over %d deep", MAX_DEPTH);
    luaL_checkstack(L, SLOTS_A_LEVEL, NULL);
    if (json_is_array(node)) {
        for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
            json_t *child = new_node(L);
            if (json_array_append_new(node, child) != 0) raise_error(L, "not enough memory");
            fill_node(L, child, depth + 1);
            lua_pop(L, 1);
        }
        lua_pop(L, 1);
        return;
    }
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING) {
            raise_error(L, "keys must be all strings or 1 to n, got %s", push_description(L, -2));
        }
        const char *key = check_string(L, -2, "a key");
        json_t *child = new_node(L);
        if (json_object_set_new(node, key, child) != 0) raise_refusal(L, "a key");
        fill_node(L, child, depth + 1);
    }
}

static int json_encode(lua_State *L) {
    lua_settop(L, 1);
    Document *document = push_document(L);
    lua_pushvalue(L, 1);
    document->root = new_node(L);
    fill_node(L, document->root, 1);
    document->text = json_dumps(document->root, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    check_status(L, json_had_memory());
    lua_pushstring(L, document->text);
    return 1;
}

static void push_node(lua_State *L, json_t *node) {
    luaL_checkstack(L, SLOTS_A_LEVEL, NULL);
    switch (json_typeof(node)) {
    case JSON_NULL: lua_pushlightuserdata(L, NULL); break;
    case JSON_TRUE:
    case JSON_FALSE: lua_pushboolean(L, json_is_true(node)); break;
    case JSON_INTEGER: lua_pushinteger(L, json_integer_value(node)); break;
    case JSON_REAL: lua_pushnumber(L, json_real_value(node)); break;
    case JSON_STRING: lua_pushlstring(L, json_string_value(node), json_string_length(node)); break;
    case JSON_ARRAY:
        lua_newtable(L);
        for (size_t i = 0; i < json_array_size(node); i++) {
            push_node(L, json_array_get(node, i));
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        break;
    case JSON_OBJECT:
        lua_newtable(L);
        if (json_object_size(node) == 0) luaL_setmetatable(L, OBJECT);
        for (void *field = json_object_iter(node); field; field = json_object_iter_next(node, field)) {
            push_node(L, json_object_iter_value(field));
            lua_setfield(L, -2, json_object_iter_key(field));
        }
        break;
    }
}

static int json_decode(lua_State *L) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t size = 0;
    const char *text = luaL_checklstring(L, 1, &size);
    size_t skip = strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0 ? strlen(byte_order_mark) : 0;
    Document *document = push_document(L);
    json_error_t error;
    document->root = json_loadb(text + skip, size - skip, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    check_status(L, json_had_memory());
    if (!document->root) {
        luaL_pushfail(L);
        lua_pushfstring(L, "line %d, column %d: %s", error.line, error.column, error.text);
        return 2;
    }
    push_node(L, document->root);
    return 1;
}

static int json_mark_object(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    luaL_setmetatable(L, OBJECT);
    return 1;
}

static const luaL_Reg document_methods[] = {
    {"__close", document_release}, {"__gc", document_release}, {NULL, NULL}};

static const luaL_Reg functions[] = {
    {"decode", json_decode},
    {"encode", json_encode},
    {"object", json_mark_object},
    {NULL, NULL},
};

int luaopen_gpu_json(lua_State *L) {
    luaL_newmetatable(L, OBJECT);
    register_type(L, DOCUMENT, document_methods);
    lua_newtable(L);
    register_functions(L, functions);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    return 1;
}
