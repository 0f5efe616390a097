/* Which tensors a function uses. A race over plain closures has no other way to know their inputs. */
#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "core/array.h"
#include "ops/guard.h"
#include "ops/map/copy.h"

#include <stdlib.h>

static const char WATCH[] = "gpu.Watch";

enum { ROOM_FOR_COPIES = 4 }; /* free memory, in sizes of the storage, below which it is left alone */

typedef struct {
    Tensor whole, start;
    bool blank, may_write;
} Use;

/* Uses are heard below the bindings, where Lua must not be called, so they wait here. */
typedef struct {
    StorageObserver observer;
    StorageObserver *outer;
    bool copies;
    Device *protected_device; /* where storages get margins, if anywhere */
    int64_t newest;           /* the serial of the last storage that was made before the call */
    Use *uses;
    size_t count, capacity;
} Watch;

static Status protect(const Watch *watch, Use *use) {
    Storage *storage = use->whole.storage;
    Device *device = storage->device;
    int64_t room = 0;
    if (device->recording || device->described) return STATUS_OK;
    TRY(device->calls->free_memory(device, &room));
    if (room / ROOM_FOR_COPIES < storage->bytes) return STATUS_OK;
    TRY(tensor_create(&use->start, use->whole.shape, use->whole.dtype, device));
    TRY(op_copy(&use->start, &use->whole));
    bool moves = device == watch->protected_device && !storage->guard.side && !storage->anchored;
    return moves && guard_can_move(storage) ? guard_move(storage, GUARD_MARGINS) : STATUS_OK;
}

static Status add_use(Watch *watch, Storage *storage, bool may_write) {
    Use *uses = array_with_room(watch->uses, watch->count, &watch->capacity, sizeof *uses);
    if (!uses) return out_of_host_memory();
    watch->uses = uses;
    Use *use = &watch->uses[watch->count++];
    *use = (Use){.whole = tensor_of_storage(storage), .blank = storage->blank, .may_write = may_write};
    storage_retain(storage);
    if (!watch->copies) return STATUS_OK;
    storage_observer = NULL;
    Status status = protect(watch, use);
    storage_observer = &watch->observer;
    return status;
}

static Status notice(StorageObserver *observer, Storage *storage, bool may_write) {
    Watch *watch = (Watch *)observer;
    if (storage->serial > watch->newest || storage->bytes == 0) return STATUS_OK;
    for (size_t i = 0; i < watch->count; i++) {
        if (watch->uses[i].whole.storage != storage) continue;
        watch->uses[i].may_write |= may_write;
        return STATUS_OK;
    }
    return add_use(watch, storage, may_write);
}

static void push_storage(lua_State *L, const Tensor *whole, bool blank) {
    lua_newtable(L);
    push_view(L, whole);
    lua_setfield(L, -2, "tensor");
    set_integer(L, "serial", whole->storage->serial);
    set_boolean(L, "blank", blank);
    set_boolean(L, "held", whole->storage->holds > 0);
}

static int describe_storage(lua_State *L) {
    Tensor whole = tensor_of_storage(check_tensor(L, 1, "the tensor")->storage);
    push_storage(L, &whole, whole.storage->blank);
    return 1;
}

static int newest_storage(lua_State *L) {
    lua_pushinteger(L, storages_made);
    return 1;
}

static void push_uses(lua_State *L, const Watch *watch) {
    lua_newtable(L);
    for (size_t i = 0; i < watch->count; i++) {
        const Use *use = &watch->uses[i];
        push_storage(L, &use->whole, use->blank);
        set_boolean(L, "may_write", use->may_write);
        if (use->start.storage) {
            push_view(L, &use->start);
            lua_setfield(L, -2, "start");
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static int watch_call(lua_State *L) {
    check_function(L, 1, "fn");
    check_options(L, 2, (const char *[]){"copy", "margins", "graphs", NULL});
    Device *protected_device = option_boolean(L, 2, "margins", false) ? default_device(L) : NULL;
    bool copies = option_boolean(L, 2, "copy", false);
    StorageObserver observer = {notice, option_boolean(L, 2, "graphs", false)};
    Watch *watch = push_closing(L, WATCH, sizeof *watch);
    *watch = (Watch){observer, storage_observer, copies, protected_device, storages_made, NULL, 0, 0};
    lua_pushvalue(L, 1);
    storage_observer = &watch->observer;
    int outcome = lua_pcall(L, 0, 0, 0);
    storage_observer = watch->outer;
    if (outcome != LUA_OK) return lua_error(L);
    push_uses(L, watch);
    return 1;
}

static int watch_release(lua_State *L) {
    Watch *watch = check_object(L, 1, WATCH, "self");
    if (storage_observer == &watch->observer) storage_observer = watch->outer; /* fn called os.exit */
    for (size_t i = 0; i < watch->count; i++) {
        tensor_release(&watch->uses[i].whole);
        tensor_release(&watch->uses[i].start);
    }
    free(watch->uses);
    *watch = (Watch){0};
    return 0;
}

void open_watch(lua_State *L) {
    static const luaL_Reg functions[] = {{"storage", describe_storage},
                                         {"newest_storage", newest_storage},
                                         {"watch", watch_call},
                                         {NULL, NULL}};
    register_type(L, WATCH,
                  (const luaL_Reg[]){{"__close", watch_release}, {"__gc", watch_release}, {NULL, NULL}});
    register_functions(L, functions);
}
