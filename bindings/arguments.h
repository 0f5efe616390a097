/* What every binding uses to read its arguments and to raise errors.
 * `what` names the argument in messages: "gemm: alpha must be a number, got string". */
#pragma once

#include "core/status.h"

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

/* Puts functions in the table on top of the stack. Each keeps its name (less a leading "__") as
 * upvalue 1, where raise_error finds it. */
void register_functions(lua_State *L, const luaL_Reg *functions);

/* The same for one of several names that share a C function, which tells them apart by function_variant. */
void register_variant(lua_State *L, const char *name, lua_CFunction function, int variant);
int function_variant(lua_State *L);

/* Makes the metatable of a userdata type, as its own __index, with these methods and metamethods. */
void register_type(lua_State *L, const char *type, const luaL_Reg *methods);

/* Pushes a zeroed userdata that the collector owns before it holds any resource. */
void *push_object(lua_State *L, const char *type, size_t size);
/* The same, for an object that is released when the calling function ends, however it ends. */
void *push_closing(lua_State *L, const char *type, size_t size);
void *check_object(lua_State *L, int index, const char *type, const char *what);

/* luaL_testudata by the metatable's address, for paths too hot to look up its name. */
static inline void *test_object(lua_State *L, int index, const void *metatable) {
    if (!lua_getmetatable(L, index)) return NULL;
    bool same = lua_topointer(L, -1) == metatable;
    lua_pop(L, 1);
    return same ? lua_touserdata(L, index) : NULL;
}

/* Raises "script.lua:3: function: message". The format is printf's. */
_Noreturn void raise_error(lua_State *L, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Raises the message of a call that failed, with its status as the error's kind. */
_Noreturn void raise_status(lua_State *L, Status status);

/* Pushes and returns a value as messages show it: 3, 'text', nil, a table. */
const char *push_description(lua_State *L, int index);

/* Raises "`what` must be `expected`, got ...", describing the value at `index`. */
_Noreturn void raise_expected(lua_State *L, int index, const char *what, const char *expected);

/* Raises that `name` is no known `what`, with the nearest of the NULL-ended `names`, or all of them. */
_Noreturn void raise_unknown(lua_State *L, const char *what, const char *name, const char *const *names);

static inline void check_status(lua_State *L, Status status) {
    if (status != STATUS_OK) raise_status(L, status);
}

/* check_status for a call that may allocate: if memory runs out, collects garbage and calls once more. */
#define CHECK_RETRYING(L, call)                 \
    do {                                        \
        Status first_status = (call);           \
        if (first_status == STATUS_NO_MEMORY) { \
            lua_gc(L, LUA_GCCOLLECT);           \
            first_status = (call);              \
        }                                       \
        check_status(L, first_status);          \
    } while (0)

/* These convert no strings. A float with a whole value, such as 2^20, is an integer. */
int64_t check_integer(lua_State *L, int index, const char *what);
int64_t check_integer_in(lua_State *L, int index, const char *what, int64_t min, int64_t max);
double check_number(lua_State *L, int index, const char *what);
bool check_boolean(lua_State *L, int index, const char *what);
const char *check_string(lua_State *L, int index, const char *what); /* refuses a zero byte */
void check_function(lua_State *L, int index, const char *what);

/* The place of a string in `names`, which ends with NULL. */
int check_name(lua_State *L, int index, const char *what, const char *const *names);

/* The length of a table whose keys are exactly 1 to n. */
int64_t check_list(lua_State *L, int index, const char *what);

/* Refuses more than `count` arguments, and pads with nil up to it. Call it before pushing anything. */
void check_argument_count(lua_State *L, int count);

/* check_argument_count, for a last argument that is nil or a table with keys from the NULL-ended `names`. */
void check_options(lua_State *L, int options, const char *const *names);

/* If the option is set, pushes it and returns true. */
bool push_option(lua_State *L, int options, const char *name);

/* An option's value, or `preset`. They leave the stack as it was. */
int64_t option_integer(lua_State *L, int options, const char *name, int64_t preset, int64_t min, int64_t max);
double option_number(lua_State *L, int options, const char *name, double preset);
bool option_boolean(lua_State *L, int options, const char *name, bool preset);
int option_name(lua_State *L, int options, const char *name, int preset, const char *const *names);

/* Set a field of the table on top of the stack. */
void set_integer(lua_State *L, const char *key, int64_t value);
void set_number(lua_State *L, const char *key, double value);
void set_boolean(lua_State *L, const char *key, bool value);
void set_string(lua_State *L, const char *key, const char *value);

void push_integers(lua_State *L, const int64_t *values, int count);
