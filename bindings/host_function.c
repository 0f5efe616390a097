/* The native half of gpu.host_function: a function in a loaded library, and its checked call. */
#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/parameters.h"
#include "bindings/tensor.h"
#include "bindings/value.h"
#include "core/exits.h"
#include "cuda/device.h"
#include "cuda/emulated_host.h"
#include "cuda/foreign.h"
#include "kernels/user/host_call.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char HOST_CODE[] = "gpu.HostCode";

typedef struct {
    void (*entry)(void *call); /* NULL until host_link */
    void *function;            /* a built library's, which `entry` calls */
    DType result;              /* DTYPE_COUNT if Lua gets nothing */
    bool emulated;             /* it was built with the stand-in for the CUDA runtime */
    char name[200], signature[400];
    void **arguments; /* room for a pointer a parameter, after the parameters */
    int count, least; /* parameters, and those before the streams at the end */
    Parameter parameters[];
} HostCode;

static void copy_field(lua_State *L, const char *name, char *text, size_t size) {
    lua_getfield(L, 1, name);
    snprintf(text, size, "%s", check_string(L, -1, name));
    lua_pop(L, 1);
}

static int host_code_new(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    int count = (int)check_list(L, 2, "the parameters");
    HostCode *code = push_object(L, HOST_CODE, sizeof *code + count * (sizeof(Parameter) + sizeof(void *)));
    copy_field(L, "name", code->name, sizeof code->name);
    copy_field(L, "signature", code->signature, sizeof code->signature);
    code->result = option_name(L, 1, "result", DTYPE_COUNT, dtype_names);
    code->emulated = option_boolean(L, 1, "emulated", false);
    code->arguments = (void **)(code->parameters + count);
    for (; code->count < count; lua_pop(L, 1)) {
        lua_rawgeti(L, 2, code->count + 1);
        Parameter *parameter = &code->parameters[code->count++];
        *parameter = check_parameter(L);
        parameter->on_host = true;
        if (parameter->kind != PARAMETER_STREAM) code->least = code->count;
    }
    return 1;
}

/* Nothing is ever unloaded: a graph, a thread or the CUDA runtime may still refer to it. */
static int host_open(lua_State *L) {
    void *library = dlopen(check_string(L, 1, "the path"), RTLD_NOW);
    if (!library) raise_error(L, "cannot load the library: %s", dlerror());
    lua_pushlightuserdata(L, library);
    return 1;
}

static void *check_symbol(lua_State *L, int library) {
    luaL_checktype(L, library, LUA_TLIGHTUSERDATA);
    const char *symbol = check_string(L, library + 1, "the symbol");
    void *address = dlsym(lua_touserdata(L, library), symbol);
    if (!address) raise_error(L, "the library does not export '%s'", symbol);
    return address;
}

static int host_link(lua_State *L) {
    HostCode *code = check_object(L, 1, HOST_CODE, "the code");
    void *entry = check_symbol(L, 2);
    code->function = lua_isnoneornil(L, 4) ? NULL : check_symbol(L, 4);
    memcpy((void *)&code->entry, (const void *)&entry, sizeof entry);
    return 0;
}

/* Checks the arguments from 2 on, and returns the device that the call is for. */
static Device *check_call(lua_State *L, HostCode *code) {
    int count = lua_gettop(L) - 1;
    if (count < code->least || count > code->count)
        raise_error(L, "%s takes %d argument%s, got %d", code->signature, code->count,
                    code->count == 1 ? "" : "s", count);
    luaL_checkstack(L, code->count + LUA_MINSTACK, NULL);
    lua_settop(L, code->count + 1);
    Device *device = NULL;
    check_arguments(L, 2, code->count, code->parameters, code->arguments, &device);
    if (!device) device = default_device(L);
    for (int i = 0; i < code->count; i++)
        if (code->parameters[i].kind == PARAMETER_STREAM && lua_isnil(L, i + 2))
            code->parameters[i].word = (uintptr_t)device->stream;
    if (device_is_on_host(device) && device->recording)
        check_status(L, fail(STATUS_UNSUPPORTED, "a graph on the cpu cannot record a host function"));
    if (!device->described && device->emulated != code->emulated)
        check_status(L, fail(STATUS_UNSUPPORTED,
                             "%s was built %s the emulator, and its tensors are on %s: see --device",
                             code->name, code->emulated ? "for" : "without", device->label));
    return device;
}

static void push_result(lua_State *L, DType dtype, uint64_t bytes) {
    Value value;
    values_load(&value, dtype, &bytes, 1, 1);
    push_value(L, dtype, value);
}

/* The label of the argument that is a tensor on a GPU and holds this address, or NULL. */
static const char *gpu_argument_at(lua_State *L, const HostCode *code, uintptr_t address) {
    for (int i = 0; i < code->count; i++) {
        const Tensor *tensor = test_tensor(L, i + 2, code->parameters[i].label);
        if (tensor && tensor_device(tensor)->kind == DEVICE_CUDA &&
            address - (uintptr_t)tensor_data(tensor) <
                (uintptr_t)tensor_count(tensor) * dtype_size(tensor->dtype))
            return code->parameters[i].label;
    }
    return NULL;
}

/* Returns true and the result, or false, the kind of failure and its text. */
static int host_call(lua_State *L) {
    HostCode *code = check_object(L, 1, HOST_CODE, "the code");
    Device *device = check_call(L, code);
    lua_pushboolean(L, true);
    if (device->described) return 1;
    if (!code->entry) raise_error(L, "%s has not been loaded", code->name);

    GpuluaCall call = {code->arguments, code->function, .on_gpu = device->kind == DEVICE_CUDA};
    if (device->emulated) call.emulator = emulated_host_enter(device);
    if (device_is_real_gpu(device)) check_status(L, cuda_foreign_enter(device));
    Ending ending = catch_exits(code->entry, &call);
    if (call.on_gpu) check_status(L, device->emulated ? emulated_host_leave() : cuda_foreign_leave(device));
    if (!ending.deed && !call.failure[0]) {
        if (code->result == DTYPE_COUNT) return 1;
        push_result(L, code->result, call.result);
        return 2;
    }
    /* A fault in a kernel is the cause of whatever the code then did about it. */
    if (call.on_gpu && !device->recording) check_status(L, device->calls->sync(device));
    lua_pushboolean(L, false);
    lua_pushstring(L, ending.deed ? "crash" : "error");
    const char *touched = ending.address ? gpu_argument_at(L, code, ending.address) : NULL;
    if (touched)
        lua_pushfstring(L, "touched the GPU's memory from the host: %s is on the GPU", touched);
    else
        lua_pushstring(L, ending.deed ? ending.deed : call.failure);
    return 3;
}

static int is_planning(lua_State *L) {
    lua_pushboolean(L, default_device(L)->described);
    return 1;
}

void open_host_function(lua_State *L) {
    static const luaL_Reg functions[] = {{"host_code", host_code_new}, {"host_open", host_open},
                                         {"host_link", host_link},     {"host_call", host_call},
                                         {"is_planning", is_planning}, {NULL, NULL}};
    register_type(L, HOST_CODE, (const luaL_Reg[]){{NULL, NULL}});
    register_functions(L, functions);
}
