/* Which kernels a function launches: on the device (gpu.launches), or on a described GPU (gpu.plan). */
#include "bindings/device.h"
#include "bindings/native.h"
#include "core/array.h"
#include "cuda/cubins.h"
#include "cuda/device.h"
#include "cuda/kernel.h"

#include <stdlib.h>
#include <string.h>

static const char LOG[] = "gpu.LaunchLog";

typedef struct {
    char name[256];
    Geometry geometry;
    int registers, spill_bytes, stack_bytes, static_shared_bytes;
    uint32_t cubin; /* these two only if the log keeps cubins */
    char *symbol;
} Entry;

/* Launches are heard below the bindings, where Lua must not be called, so they wait here. */
typedef struct {
    LaunchObserver observer;
    Entry *entries;
    size_t count, capacity;
    bool keeps_cubins;
} Log;

static Status notice(LaunchObserver *observer, const Kernel *kernel, const Geometry *geometry) {
    Log *log = (Log *)observer;
    Entry *entries = array_with_room(log->entries, log->count, &log->capacity, sizeof *entries);
    if (!entries) return fail(STATUS_FAILED, "out of host memory for the list of launches");
    log->entries = entries;
    const Binary *binary = &kernel->binary;
    Entry *entry = &log->entries[log->count++];
    *entry = (Entry){.geometry = *geometry,
                     .registers = binary->registers,
                     .spill_bytes = binary->spill_bytes,
                     .stack_bytes = binary->stack_bytes,
                     .static_shared_bytes = binary->shared_bytes};
    snprintf(entry->name, sizeof entry->name, "%s", kernel->name);
    if (!log->keeps_cubins) return STATUS_OK;
    entry->symbol = strdup(binary->symbol);
    return entry->symbol ? cubin_keep(binary->image, binary->image_size, &entry->cubin)
                         : out_of_host_memory();
}

static void push_entry(lua_State *L, const Entry *entry) {
    lua_newtable(L);
    set_string(L, "name", entry->name);
    push_integers(L, entry->geometry.grid, 3);
    lua_setfield(L, -2, "grid");
    push_integers(L, entry->geometry.block, 3);
    lua_setfield(L, -2, "block");
    set_integer(L, "shared_bytes", entry->static_shared_bytes + entry->geometry.shared_bytes);
    set_integer(L, "registers", entry->registers);
    set_integer(L, "spill_bytes", entry->spill_bytes);
    set_integer(L, "stack_bytes", entry->stack_bytes);
    if (!entry->symbol) return;
    set_string(L, "symbol", entry->symbol);
    set_integer(L, "cubin", entry->cubin);
}

/* Calls the function at 1, with `described` as the default device if there is one. */
static int push_launches(lua_State *L, Device *described, bool keeps_cubins) {
    Log *log = push_object(L, LOG, sizeof *log);
    log->observer = (LaunchObserver){.notice = notice, .outer = launch_observer};
    log->keeps_cubins = keeps_cubins;
    lua_pushvalue(L, 1);
    launch_observer = &log->observer;
    Device *before = described ? swap_default_device(described) : NULL;
    int outcome = lua_pcall(L, 0, 0, 0);
    if (described) swap_default_device(before);
    launch_observer = log->observer.outer;
    if (outcome != LUA_OK) return lua_error(L);

    lua_newtable(L);
    for (size_t i = 0; i < log->count; i++) {
        push_entry(L, &log->entries[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int launches(lua_State *L) {
    check_function(L, 1, "fn");
    check_argument_count(L, 1);
    return push_launches(L, NULL, false);
}

static int launches_with_cubins(lua_State *L) {
    check_function(L, 1, "fn");
    return push_launches(L, NULL, true);
}

static int plan(lua_State *L) {
    check_function(L, 1, "fn");
    check_options(L, 2, (const char *[]){"arch", NULL});
    Device *described = NULL;
    check_status(L, cuda_described_device(push_option(L, 2, "arch") ? check_string(L, -1, "arch") : "sm_90a",
                                          &described));
    return push_launches(L, described, false);
}

static int log_gc(lua_State *L) {
    Log *log = check_object(L, 1, LOG, "self");
    if (launch_observer == &log->observer) launch_observer = log->observer.outer; /* fn called os.exit */
    for (size_t i = 0; i < log->count; i++)
        free(log->entries[i].symbol);
    free(log->entries);
    *log = (Log){0};
    return 0;
}

void open_plan(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"launches", launches}, {"launches_with_cubins", launches_with_cubins}, {"plan", plan}, {NULL, NULL}};
    register_type(L, LOG, (const luaL_Reg[]){{"__gc", log_gc}, {NULL, NULL}});
    register_functions(L, functions);
}
