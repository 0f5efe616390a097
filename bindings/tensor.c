/* The tensor type: how one comes to be, how it ends, and how the collector learns of its bytes. */
#include "bindings/tensor.h"

#include "bindings/native.h"
#include "bindings/trace.h"
#include "core/util.h"

#include <inttypes.h>

static const char TENSOR[] = "gpu.Tensor";

/* Looking the metatable up by its name would be a tenth of the host's work for a small op. */
static const void *metatable;
static int metatable_ref;

uint64_t tensors_collected;

Tensor *test_tensor(lua_State *L, int index, const char *what) {
    Tensor *tensor = test_object(L, index, metatable);
    if (tensor && (!tensor->storage || tensor->storage->freed)) raise_error(L, "%s has been freed", what);
    return tensor;
}

Tensor *check_tensor(lua_State *L, int index, const char *what) {
    Tensor *tensor = test_tensor(L, index, what);
    if (!tensor) raise_expected(L, index, what, "a tensor");
    return tensor;
}

Tensor *push_tensor_option(lua_State *L, int options, const char *name) {
    return push_option(L, options, name) ? check_tensor(L, -1, name) : NULL;
}

Tensor *push_blank_tensor(lua_State *L) {
    Tensor *tensor = lua_newuserdatauv(L, sizeof *tensor, 0);
    *tensor = (Tensor){0};
    push_tensor_metatable(L);
    lua_setmetatable(L, -2);
    return tensor;
}

Tensor *push_view(lua_State *L, const Tensor *view) {
    Tensor *tensor = push_blank_tensor(L);
    *tensor = *view;
    tensor_retain(tensor);
    return tensor;
}

/* How much garbage may pile up beside `live` bytes. */
static int64_t collection_threshold(const Device *device, int64_t live) {
    return live + min_i64(max_i64(live / 2, 256 << 20), device->info.memory_bytes / 8);
}

/* To Lua a tensor is 200 bytes, whatever it holds, so it would hardly ever collect by itself. */
void collect_before_allocating(lua_State *L, Device *device, int64_t bytes) {
    int64_t now = collection_threshold(device, device->bytes_in_use);
    if (device->collect_at == 0 || device->collect_at > now) device->collect_at = now;
    if (device->bytes_in_use + bytes <= device->collect_at || lua_gc(L, LUA_GCISRUNNING) != 1) return;
    lua_gc(L, LUA_GCCOLLECT);
    device->collect_at = collection_threshold(device, device->bytes_in_use + bytes);
}

/* Small tensors stay below that threshold, and Lua may wait for its heap to double before it collects. Tens
 * of thousands would then die at once, which overflows the device's blocks for reuse, so that each tensor
 * costs two driver calls. So the collector is told that a tensor weighs one KiB more than it does. */
static void hasten_collector(lua_State *L) {
    enum { BATCH = 64 };
    static unsigned tensors_made;
    if (++tensors_made % BATCH == 0 && lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCSTEP, BATCH);
}

Tensor *push_tensor(lua_State *L, Shape shape, DType dtype, Device *device) {
    check_status(L, shape_check(shape));
    Tensor *tensor = push_blank_tensor(L);
    hasten_collector(L);
    collect_before_allocating(L, device, shape_count(shape) * dtype_size(dtype));
    CHECK_RETRYING(L, tensor_create(tensor, shape, dtype, device));
    scope_add(L, tensor);
    return tensor;
}

Shape check_sizes(lua_State *L, int index, const char *what) {
    int64_t rank = check_list(L, index, what);
    if (rank > MAX_RANK)
        raise_error(L, "%s has %" PRId64 " dimensions, and the limit is %d", what, rank, MAX_RANK);
    Shape shape = {.rank = (int)rank};
    char each[64];
    snprintf(each, sizeof each, "each item of %s", what);
    for (int d = 0; d < shape.rank; d++) {
        lua_rawgeti(L, index, d + 1);
        shape.sizes[d] = check_integer(L, -1, each);
        lua_pop(L, 1);
    }
    return shape;
}

Shape check_shape(lua_State *L, int index, const char *what) {
    Shape shape = check_sizes(L, index, what);
    check_status(L, shape_check(shape));
    return shape;
}

int check_dim(lua_State *L, int index, const char *what, int rank) {
    int64_t dim = check_integer(L, index, what);
    if (dim == 0 || dim > rank || dim < -rank)
        raise_error(L, "%s is %" PRId64 ", out of range for a tensor of %d dimension%s (they count from 1)",
                    what, dim, rank, rank == 1 ? "" : "s");
    return (int)(dim > 0 ? dim - 1 : dim + rank);
}

unsigned check_dims(lua_State *L, int index, const char *what, int rank) {
    if (!lua_istable(L, index)) return 1U << check_dim(L, index, what, rank);
    index = lua_absindex(L, index);
    unsigned dims = 0;
    for (int64_t i = 1, count = check_list(L, index, what); i <= count; i++) {
        lua_rawgeti(L, index, i);
        int dim = check_dim(L, -1, what, rank);
        if (dims >> dim & 1) raise_error(L, "%s lists dimension %d twice", what, dim + 1);
        dims |= 1U << dim;
        lua_pop(L, 1);
    }
    return dims;
}

void push_tensor_metatable(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, metatable_ref);
}

void push_tensor_methods(lua_State *L) {
    push_tensor_metatable(L);
    lua_getfield(L, -1, "__methods");
    lua_remove(L, -2);
}

void register_tensor_methods(lua_State *L, const luaL_Reg *methods) {
    push_tensor_methods(L);
    register_functions(L, methods);
    lua_pop(L, 1);
}

/* It may have been freed. */
static Tensor *check_self(lua_State *L) {
    Tensor *tensor = test_object(L, 1, metatable);
    if (!tensor) raise_expected(L, 1, "self", "a gpu.Tensor");
    return tensor;
}

/* Ends this view. The storage goes with its last one. */
static int tensor_gc(lua_State *L) {
    tensors_collected++;
    tensor_release(check_self(L));
    return 0;
}

/* Ends the storage, for all of its views. A finaliser may have interrupted a binding that is using the
 * memory, so there it stays until the last view is collected. */
static int tensor_free(lua_State *L) {
    Tensor *tensor = check_self(L);
    if (!tensor->storage) return 0;
    bool in_finaliser = lua_gc(L, LUA_GCISRUNNING) < 0;
    if (in_finaliser)
        tensor->storage->freed = true;
    else
        storage_free(tensor->storage);
    return 0;
}

static int tensor_is_freed(lua_State *L) {
    const Tensor *tensor = check_self(L);
    lua_pushboolean(L, !tensor->storage || tensor->storage->freed);
    return 1;
}

static int tensor_numel(lua_State *L) {
    lua_pushinteger(L, tensor_count(check_tensor(L, 1, "the tensor")));
    return 1;
}

static int tensor_len(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    if (tensor->shape.rank == 0) raise_error(L, "a tensor with no dimensions has no length");
    lua_pushinteger(L, tensor->shape.sizes[0]);
    return 1;
}

static int is_tensor(lua_State *L) {
    lua_pushboolean(L, test_object(L, 1, metatable) != NULL);
    return 1;
}

static int is_described(lua_State *L) {
    lua_pushboolean(L, tensor_device(check_tensor(L, 1, "the tensor"))->described);
    return 1;
}

void open_tensor(lua_State *L) {
    static const luaL_Reg metamethods[] = {
        {"__gc", tensor_gc}, {"__close", tensor_free}, {"__len", tensor_len}, {NULL, NULL}};
    static const luaL_Reg methods[] = {
        {"free", tensor_free}, {"is_freed", tensor_is_freed}, {"numel", tensor_numel}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"is_tensor", is_tensor}, {"is_described", is_described}, {NULL, NULL}};
    luaL_newmetatable(L, TENSOR);
    metatable = lua_topointer(L, -1);
    lua_pushvalue(L, -1);
    metatable_ref = luaL_ref(L, LUA_REGISTRYINDEX);
    register_functions(L, metamethods);
    lua_newtable(L);
    register_functions(L, methods);
    lua_setfield(L, -2, "__methods");
    lua_setfield(L, -2, "tensor_metatable");
    register_functions(L, functions);
}
