/* gpu.impls, gpu.impl and gpu.use. A configured implementation is a plain table {op, name, params} with a
 * metatable, so that it can be printed, compared and sent to another process. */
#include "bindings/impl.h"

#include "bindings/device.h"
#include "bindings/native.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_NAMES = 32 };

static const char IMPL[] = "gpu.Impl";
static const char DEFAULTS[] = "gpu.use"; /* in the registry: op name -> what gpu.use set */

static const Op *check_op(lua_State *L, int index) {
    const char *names[MAX_NAMES] = {NULL};
    for (int i = 0; public_ops[i]; i++)
        names[i] = public_ops[i]->name;
    return public_ops[check_name(L, index, "op", names)];
}

/* The entry for the kind of device, or else one for another, which op_run will refuse. NULL for "auto". */
static const Impl *check_impl_name(lua_State *L, int index, const Op *op, DeviceKind kind) {
    const char *name = check_string(L, index, "impl"), *names[MAX_NAMES] = {"auto"};
    const Impl *found = NULL;
    int count = 1;
    for (const Impl *const *impl = op->impls; *impl; impl++) {
        if (strcmp((*impl)->name, name) == 0 && (!found || (*impl)->devices & kind)) found = *impl;
        if (strcmp((*impl)->name, names[count - 1]) != 0) names[count++] = (*impl)->name;
    }
    if (!found && strcmp(name, "auto") != 0) raise_unknown(L, "implementation", name, names);
    return found;
}

/* Sets the choice's parameters from the table at `index`. */
static void read_params(lua_State *L, int index, Choice *choice) {
    const Param *params = choice->impl ? choice->impl->params : NULL;
    const char *names[MAX_PARAMS + 1] = {NULL};
    for (int i = 0; params && params[i].name; i++)
        names[i] = params[i].name;
    if (!lua_istable(L, index)) raise_expected(L, index, "the parameters", "a table");
    index = lua_absindex(L, index);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (!params)
            raise_error(L, "%s has no parameters, got %s", choice->impl ? choice->impl->name : "auto",
                        push_description(L, -2));
        int place = check_name(L, -2, "parameter", names);
        int64_t value = check_integer(L, -1, names[place]);
        if (value < params[place].min || value > params[place].max)
            raise_status(L,
                         fail(STATUS_UNSUPPORTED, "%s of %s must be from %d to %d, got %" PRId64,
                              names[place], choice->impl->name, params[place].min, params[place].max, value));
        choice->params[place] = (int)value;
    }
}

static Choice check_choice(lua_State *L, int index, const Op *op, DeviceKind kind) {
    int top = lua_gettop(L);
    index = lua_absindex(L, index);
    bool configured = lua_istable(L, index);
    if (configured) {
        if (!push_option(L, index, "op") || !push_option(L, index, "name"))
            raise_expected(L, index, "impl", "a name or what gpu.impl returns");
        if (check_op(L, -2) != op)
            raise_error(L, "impl is one of %s, not of %s", lua_tostring(L, -2), op->name);
    }
    const Impl *impl = check_impl_name(L, configured ? -1 : index, op, kind);
    Choice choice = impl ? choice_of(impl) : (Choice){0};
    if (configured && push_option(L, index, "params")) read_params(L, -1, &choice);
    lua_settop(L, top);
    return choice;
}

Choice option_impl(lua_State *L, int options, const Op *op, const Device *device) {
    int top = lua_gettop(L);
    Choice choice = {0};
    if (push_option(L, options, "impl")) {
        choice = check_choice(L, -1, op, device->kind);
    } else if (lua_getfield(L, LUA_REGISTRYINDEX, DEFAULTS) == LUA_TTABLE && push_option(L, -1, op->name)) {
        choice = check_choice(L, -1, op, device->kind);
        /* A default for the GPU says nothing of tensors on the host. */
        if (choice.impl && device->kind != default_device(L)->kind && !(choice.impl->devices & device->kind))
            choice = (Choice){0};
    }
    lua_settop(L, top);
    return choice;
}

static int impls(lua_State *L) {
    const Op *op = check_op(L, 1);
    check_options(L, 2, (const char *[]){"device", NULL});
    const Device *device = option_device(L, 2);
    lua_newtable(L);
    int count = 0;
    for (const Impl *const *impl = op->impls; *impl; impl++) {
        if (!((*impl)->devices & device->kind) || ((*impl)->vendor && device->emulated)) continue;
        lua_pushstring(L, (*impl)->name);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* It opens no device, so it also serves where kernels are only compiled. */
static int impl(lua_State *L) {
    check_argument_count(L, 3);
    const Op *op = check_op(L, 1);
    const Impl *found = check_impl_name(L, 2, op, DEVICE_CUDA);
    Choice choice = found ? choice_of(found) : (Choice){0};
    if (!lua_isnil(L, 3)) read_params(L, 3, &choice);

    lua_newtable(L);
    set_string(L, "op", op->name);
    set_string(L, "name", lua_tostring(L, 2));
    lua_newtable(L);
    for (int i = 0; found && found->params && found->params[i].name; i++)
        set_integer(L, found->params[i].name, choice.params[i]);
    lua_setfield(L, -2, "params");
    luaL_setmetatable(L, IMPL);
    return 1;
}

static int impl_tostring(lua_State *L) {
    if (!push_option(L, 1, "op")) raise_expected(L, 1, "self", "what gpu.impl returns");
    Choice choice = check_choice(L, 1, check_op(L, -1), DEVICE_CUDA);
    const Param *params = choice.impl ? choice.impl->params : NULL;
    lua_pushstring(L, choice.impl ? choice.impl->name : "auto");
    for (int i = 0; params && params[i].name; i++) {
        lua_pushfstring(L, "%s%s=%d%s", i == 0 ? "{" : ", ", params[i].name, choice.params[i],
                        params[i + 1].name ? "" : "}");
        lua_concat(L, 2);
    }
    return 1;
}

/* Returns every op's default as it was, in a table that gpu.use takes. */
static int use(lua_State *L) {
    check_argument_count(L, 1);
    if (!lua_isnil(L, 1) && !lua_istable(L, 1))
        raise_expected(L, 1, "the argument", "a table such as {gemm = \"tuned\"}");
    for (lua_pushnil(L); lua_istable(L, 1) && lua_next(L, 1); lua_pop(L, 1))
        check_choice(L, -1, check_op(L, -2), DEVICE_CUDA);

    luaL_getsubtable(L, LUA_REGISTRYINDEX, DEFAULTS);
    int defaults = lua_gettop(L);
    lua_newtable(L);
    for (const Op *const *op = public_ops; *op; op++) {
        if (!push_option(L, defaults, (*op)->name)) lua_pushliteral(L, "auto");
        lua_setfield(L, -2, (*op)->name);
        if (push_option(L, 1, (*op)->name)) lua_setfield(L, defaults, (*op)->name);
    }
    return 1;
}

void open_impls(lua_State *L) {
    static const luaL_Reg functions[] = {{"impls", impls}, {"impl", impl}, {"use", use}, {NULL, NULL}};
    register_type(L, IMPL, (const luaL_Reg[]){{"__tostring", impl_tostring}, {NULL, NULL}});
    register_functions(L, functions);
}
