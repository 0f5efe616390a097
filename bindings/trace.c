/* What tracing a reference needs from C: the switch, the shadows, and scopes that free temporaries. */
#include "bindings/trace.h"

#include "bindings/native.h"
#include "core/util.h"
#include "ops/map/map.h"

#include <string.h>

static const char HANDLER[] = "gpu.trace"; /* in the registry: a function, or false */

bool tracing;

static void set_handler(lua_State *L, int index) {
    tracing = lua_toboolean(L, index);
    lua_pushvalue(L, index);
    lua_setfield(L, LUA_REGISTRYINDEX, HANDLER);
}

/* Calls the function above `base` with all that is above that, under the handler at `base`. */
static int call_under_handler(lua_State *L, int base) {
    luaL_checkstack(L, 2, NULL);
    lua_getfield(L, LUA_REGISTRYINDEX, HANDLER);
    set_handler(L, base);
    lua_replace(L, base);
    int outcome = lua_pcall(L, lua_gettop(L) - base - 1, LUA_MULTRET, 0);
    if (!lua_checkstack(L, 2)) {
        lua_settop(L, base);
        lua_pushliteral(L, "a reference returned too many values");
        outcome = LUA_ERRRUN;
    }
    set_handler(L, base);
    return outcome == LUA_OK ? lua_gettop(L) - base : lua_error(L);
}

int trace_divert(lua_State *L) {
    lua_Debug binding;
    lua_pushboolean(L, false);
    lua_getfield(L, LUA_REGISTRYINDEX, HANDLER);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_getstack(L, 0, &binding);
    lua_getinfo(L, "f", &binding);
    lua_rotate(L, 1, 4);
    return call_under_handler(L, 1);
}

void trace_read(lua_State *L, const Tensor *tensor) {
    int top = lua_gettop(L);
    lua_pushboolean(L, false);
    lua_getfield(L, LUA_REGISTRYINDEX, HANDLER);
    lua_pushliteral(L, "read");
    lua_pushnil(L);
    push_view(L, tensor);
    call_under_handler(L, top + 1);
    lua_settop(L, top);
}

static int trace(lua_State *L) {
    if (lua_toboolean(L, 1)) check_function(L, 1, "the handler");
    check_function(L, 2, "fn");
    return call_under_handler(L, 1);
}

static int is_tracing(lua_State *L) {
    lua_pushboolean(L, tracing);
    return 1;
}

static int serial(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    lua_pushinteger(L, tensor->storage->serial);
    lua_pushinteger(L, tensor->offset);
    lua_pushinteger(L, tensor->storage->bytes / dtype_size(tensor->dtype));
    return 3;
}

/* The size of an f64 for each element that the tensor's storage holds. */
static int64_t shadow_bytes(const Tensor *tensor) {
    return tensor->storage->bytes / dtype_size(tensor->dtype) * dtype_size(DTYPE_F64);
}

static void create_shadow(lua_State *L, const Tensor *tensor) {
    Shape shape = {1, {shadow_bytes(tensor) / dtype_size(DTYPE_F64)}};
    Tensor *zeros = push_blank_tensor(L);
    CHECK_RETRYING(L, tensor_create(zeros, shape, DTYPE_F64, tensor_device(tensor)));
    check_status(L, op_fill(zeros, (Value){.f = 0}));
    tensor->storage->shadow = zeros->storage;
    zeros->storage = NULL;
}

static int shadow(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    if (!view.storage->shadow && lua_toboolean(L, 2) && tensor_count(&view) > 0) create_shadow(L, &view);
    view.storage = view.storage->shadow;
    view.dtype = DTYPE_F64;
    if (view.storage)
        push_view(L, &view);
    else
        lua_pushnil(L);
    return 1;
}

static bool same_layout(const Tensor *a, const Tensor *b) {
    return shape_equal(a->shape, b->shape) && a->offset == b->offset &&
           memcmp(a->strides, b->strides, a->shape.rank * sizeof a->strides[0]) == 0;
}

static int adopt_shadow(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1, "the tensor"), *variance = check_tensor(L, 2, "the variance");
    Storage *owner = tensor->storage, *offered = variance->storage;
    bool fits = owner->data && !owner->shadow && variance->dtype == DTYPE_F64 &&
                offered->serial > owner->serial && offered->device == owner->device &&
                offered->bytes == shadow_bytes(tensor) && same_layout(tensor, variance);
    if (fits) storage_retain(owner->shadow = offered);
    lua_pushboolean(L, fits);
    return 1;
}

/* The storages made in the open scopes, the innermost last. Any that do not fit are left to the collector. */
static Storage *made[1024];
static int made_count, open_scopes;

void scope_add(lua_State *L, const Tensor *tensor) {
    if (open_scopes == 0 || made_count == COUNT_OF(made)) return;
    bool in_finaliser = lua_gc(L, LUA_GCISRUNNING) < 0;
    if (!in_finaliser) storage_retain(made[made_count++] = tensor->storage);
}

static bool is_on_stack(lua_State *L, const Storage *storage) {
    for (int i = 1; i <= lua_gettop(L); i++) {
        const Tensor *tensor = luaL_testudata(L, i, "gpu.Tensor");
        if (tensor && tensor->storage && (tensor->storage == storage || tensor->storage->shadow == storage))
            return true;
    }
    return false;
}

static int scoped(lua_State *L) {
    check_function(L, 1, "fn");
    int first = made_count;
    open_scopes++;
    int outcome = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    open_scopes--;
    bool can_look = lua_checkstack(L, 2);
    int end = made_count;
    made_count = first;
    for (int i = first; i < end; i++) {
        bool kept = !can_look || is_on_stack(L, made[i]);
        if (!kept) storage_free(made[i]);
        if (kept && open_scopes > 0)
            made[made_count++] = made[i];
        else
            storage_release(made[i]);
    }
    return outcome == LUA_OK ? lua_gettop(L) : lua_error(L);
}

void open_trace(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"trace", trace},   {"is_tracing", is_tracing}, {"serial", serial}, {"adopt_shadow", adopt_shadow},
        {"shadow", shadow}, {"scoped", scoped},         {NULL, NULL}};
    register_functions(L, functions);
    lua_pushboolean(L, false); /* so that setting it never allocates */
    lua_setfield(L, LUA_REGISTRYINDEX, HANDLER);
}
