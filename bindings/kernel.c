/* The native half of gpu.kernel: a kernel's machine code, and its checked launch. */
#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/parameters.h"
#include "bindings/tensor.h"
#include "ops/graph.h"

#include <string.h>

static const char CODE[] = "gpu.Code";
static const void *code_metatable;
static int code_key; /* a reference to "code", the field in which a kernel has its Code */

typedef struct {
    Module *module;
    char signature[400]; /* for messages */
    void **arguments;    /* room for a pointer a parameter, after the parameters */
    int64_t launches;
    int count;
    Parameter parameters[];
} Code;

typedef struct {
    Kernel *kernel;
    Geometry geometry;
    void **arguments;
} Launch;

/* Reading the options is half of what a launch costs here, so it is written for the fewest calls to Lua.
 * This takes the usual list, {x, y}, and may leave values pushed. It returns false for anything else. */
static inline bool test_short_list(lua_State *L, int list, int64_t max, int64_t sizes[3]) {
    lua_Unsigned count = lua_rawlen(L, list);
    if (count < 1 || count > 3) return false;
    for (int axis = 0; axis < (int)count; axis++) {
        sizes[axis] = lua_rawgeti(L, list, axis + 1) == LUA_TNUMBER ? lua_tointeger(L, -1) : 0;
        if (sizes[axis] < 1 || sizes[axis] > max) return false;
    }
    lua_pushinteger(L, (lua_Integer)count);
    return !lua_next(L, list);
}

static void check_any_list(lua_State *L, int index, const char *what, int64_t max, int64_t sizes[3]) {
    if (!lua_istable(L, index)) raise_expected(L, index, what, "an integer or a list of up to three");
    int64_t count = check_list(L, index, what);
    if (count < 1 || count > 3) raise_error(L, "%s must have one to three sizes, got %d", what, (int)count);
    for (int axis = 0; axis < count; axis++) {
        lua_rawgeti(L, index, axis + 1);
        sizes[axis] = check_integer_in(L, -1, what, 1, max);
    }
}

/* A number, or a list of up to three. It may leave values pushed. */
static inline void check_extent(lua_State *L, int index, const char *what, int64_t max, int64_t sizes[3]) {
    int type = lua_type(L, index);
    if (type == LUA_TNUMBER)
        sizes[0] = check_integer_in(L, index, what, 1, max);
    else if (type != LUA_TTABLE || !test_short_list(L, index, max, sizes))
        check_any_list(L, index, what, max, sizes);
}

enum { GRID, BLOCK, SHARED, CLUSTER, COOPERATIVE, OPTION_COUNT };

static const char *const option_names[] = {"grid", "block", "shared", "cluster", "cooperative", NULL};

/* Lua keeps one copy of each short string, so a key is known by its address. */
static const void *option_addresses[OPTION_COUNT];

static int check_option_key(lua_State *L, int index) {
    const void *address = lua_topointer(L, index);
    for (int option = 0; option < OPTION_COUNT; option++)
        if (address == option_addresses[option]) return option;
    if (lua_type(L, index) != LUA_TSTRING) raise_expected(L, index, "each key of the options", "a name");
    return check_name(L, index, "option", option_names);
}

/* `top` is that of the stack. */
static void check_geometry(lua_State *L, int index, int top, Geometry *geometry) {
    if (!lua_istable(L, index))
        raise_expected(L, index, "the first argument", "a table such as {grid = 4, block = 256}");
    int key = top + 1, value = top + 2;
    for (lua_pushnil(L); lua_next(L, index); lua_settop(L, key)) {
        switch (check_option_key(L, key)) {
        case GRID: check_extent(L, value, "grid", INT64_MAX, geometry->grid); break;
        case BLOCK: check_extent(L, value, "block", INT64_MAX, geometry->block); break;
        case CLUSTER: check_extent(L, value, "cluster", UINT16_MAX, geometry->cluster); break;
        case SHARED: geometry->shared_bytes = check_integer_in(L, value, "shared", 0, INT64_MAX); break;
        default: geometry->cooperative = check_boolean(L, value, "cooperative");
        }
    }
    if (geometry->grid[0] == 0 || geometry->block[0] == 0)
        raise_error(L, "option '%s' is required", geometry->grid[0] == 0 ? "grid" : "block");
}

/* The code of the kernel at 1, which stays pushed. */
static Code *push_code(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, code_key); /* lua_getfield would have to find the string first */
    Code *code = lua_istable(L, 1) && lua_gettable(L, 1) ? test_object(L, -1, code_metatable) : NULL;
    if (!code || !code->module) raise_expected(L, 1, "self", "a kernel (call its methods with a colon)");
    return code;
}

static Kernel *kernel_on(lua_State *L, const Code *code, Device *device) {
    Kernel *kernel = NULL;
    check_status(L, module_kernel(code->module, device, &kernel));
    if (device->recording) check_status(L, graph_hold_module(device->recording, code->module));
    return kernel;
}

/* Reads (kernel, options, arguments...) into a zeroed `launch`. */
static void check_launch(lua_State *L, Launch *launch) {
    enum { OPTIONS = 2 };
    int count = lua_gettop(L) - OPTIONS;
    if (count < 0) lua_settop(L, OPTIONS);
    Code *code = push_code(L);
    check_geometry(L, OPTIONS, OPTIONS + count + 1, &launch->geometry);
    if (count != code->count)
        raise_error(L, "%s takes %d argument%s, got %d", code->signature, code->count,
                    code->count == 1 ? "" : "s", count);
    Device *device = NULL;
    check_arguments(L, OPTIONS + 1, count, code->parameters, code->arguments, &device);
    code->launches++;
    launch->arguments = code->arguments;
    launch->kernel = kernel_on(L, code, device ? device : default_device(L));
}

static int launch_checked(lua_State *L) {
    Launch launch = {0};
    check_launch(L, &launch);
    check_status(L, kernel_launch(launch.kernel, launch.geometry, launch.arguments));
    return 0;
}

static int launch_bare(lua_State *L) {
    int64_t count = check_integer(L, 1, "count");
    lua_remove(L, 1);
    Launch launch = {0};
    check_launch(L, &launch);
    check_status(L, kernel_launch_bare(launch.kernel, launch.geometry, launch.arguments, count));
    return 0;
}

static int launch_count(lua_State *L) {
    lua_pushinteger(L, push_code(L)->launches);
    return 1;
}

static int set_global(lua_State *L) {
    const char *symbol = check_string(L, 2, "the name");
    const Tensor *tensor = check_tensor(L, 3, "the value");
    if (!tensor_is_contiguous(tensor)) raise_error(L, "the value must be contiguous");
    Kernel *kernel = kernel_on(L, push_code(L), tensor_device(tensor));
    check_status(L, op_input(kernel->device, tensor, "the value"));
    check_status(L, kernel_set_global(kernel, symbol, tensor_data(tensor),
                                      tensor_count(tensor) * dtype_size(tensor->dtype)));
    return 0;
}

static const char *push_string_field(lua_State *L, const char *name) {
    lua_getfield(L, 1, name);
    return check_string(L, -1, name);
}

/* Its strings stay on the stack. */
static Kernel push_model(lua_State *L) {
    static const char *const preferences[] = {"neither", "l1", "shared", NULL};
    Kernel model = {.name = push_string_field(L, "name"),
                    .labels = push_string_field(L, "labels"),
                    .compute = (int)option_integer(L, 1, "compute", 0, 0, INT32_MAX),
                    .binary = {.symbol = (char *)push_string_field(L, "symbol"),
                               .registers = (int)option_integer(L, 1, "registers", 0, 0, INT32_MAX),
                               .spill_bytes = (int)option_integer(L, 1, "spill_bytes", 0, 0, INT32_MAX),
                               .stack_bytes = (int)option_integer(L, 1, "stack_bytes", 0, 0, INT32_MAX),
                               .shared_bytes = (int)option_integer(L, 1, "shared_bytes", 0, 0, INT32_MAX)},
                    .preference = option_name(L, 1, "prefer", PREFER_NEITHER, preferences),
                    .limits = {option_integer(L, 1, "stack", 0, 0, INT64_MAX),
                               option_integer(L, 1, "heap", 0, 0, INT64_MAX),
                               option_integer(L, 1, "printf", 0, 0, INT64_MAX)},
                    .max_threads = option_integer(L, 1, "max_threads", 0, 0, INT32_MAX)};
    if (push_option(L, 1, "cluster")) check_extent(L, lua_gettop(L), "cluster", UINT16_MAX, model.cluster);
    if (push_option(L, 1, "ptx")) model.binary.ptx = (char *)check_string(L, -1, "ptx");
    lua_getfield(L, 1, "image");
    model.binary.image = (char *)luaL_checklstring(L, -1, &model.binary.image_size);
    return model;
}

static int code_new(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    int count = (int)check_list(L, 2, "the parameters");
    Kernel model = push_model(L);
    const char *signature = push_string_field(L, "signature");
    Code *code = push_object(L, CODE, sizeof *code + count * (sizeof(Parameter) + sizeof(void *)));
    snprintf(code->signature, sizeof code->signature, "%s", signature);
    code->arguments = (void **)(code->parameters + count);
    for (; code->count < count; code->count++, lua_pop(L, 1)) {
        lua_rawgeti(L, 2, code->count + 1);
        code->parameters[code->count] = check_parameter(L);
    }
    check_status(L, module_create(&model, &code->module));
    return 1;
}

static int code_gc(lua_State *L) {
    Code *code = check_object(L, 1, CODE, "self");
    module_release(code->module);
    code->module = NULL;
    return 0;
}

void open_kernel(lua_State *L) {
    static const luaL_Reg functions[] = {{"code", code_new},           {"launch", launch_checked},
                                         {"launch_bare", launch_bare}, {"launch_count", launch_count},
                                         {"set_constant", set_global}, {NULL, NULL}};
    register_type(L, CODE, (const luaL_Reg[]){{"__gc", code_gc}, {NULL, NULL}});
    luaL_getmetatable(L, CODE);
    code_metatable = lua_topointer(L, -1);
    lua_pop(L, 1);
    lua_pushliteral(L, "code");
    code_key = luaL_ref(L, LUA_REGISTRYINDEX);
    for (int option = 0; option < OPTION_COUNT; option++) {
        lua_pushstring(L, option_names[option]);
        option_addresses[option] = lua_topointer(L, -1);
        luaL_ref(L, LUA_REGISTRYINDEX);
    }
    register_functions(L, functions);
}
