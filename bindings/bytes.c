/* The arguments of a kernel that are neither tensors nor numbers: structs, tensor maps, textures, addresses.
 */
#include "bindings/bytes.h"

#include "bindings/native.h"
#include "bindings/tensor.h"
#include "cuda/tensor_map.h"
#include "cuda/texture.h"

#include <string.h>

static const char BYTES[] = "gpu.Bytes";

enum { MAX_BYTES = 64 << 10 }; /* all of constant memory; a kernel's parameters hold less */

const Bytes *test_bytes(lua_State *L, int index) {
    return luaL_testudata(L, index, BYTES);
}

static Bytes *push_bytes(lua_State *L, const void *data, size_t size, size_t most_storages) {
    Bytes *bytes = push_object(L, BYTES, sizeof *bytes + most_storages * sizeof(Storage *) + size);
    bytes->data = memcpy((void *)(bytes->storages + most_storages), data, size);
    bytes->size = (int64_t)size;
    return bytes;
}

static void add_storage(Bytes *bytes, Storage *storage) {
    storage_retain(storage);
    storage->anchored = true;
    bytes->storages[bytes->storage_count++] = storage;
}

static int bytes_new(lua_State *L) {
    check_argument_count(L, 1);
    if (lua_type(L, 1) != LUA_TSTRING) raise_expected(L, 1, "the data", "a string, as from string.pack");
    size_t size = 0;
    const char *data = lua_tolstring(L, 1, &size);
    if (size > MAX_BYTES) raise_error(L, "the data has %zu bytes, and the limit is %d", size, MAX_BYTES);
    uint64_t word = 0;
    Bytes *bytes = push_bytes(L, data, size, size / sizeof word);
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        Storage *storage = storage_at(word);
        if (storage) add_storage(bytes, storage);
    }
    return 1;
}

static int tensor_map_new(lua_State *L) {
    check_options(L, 2, (const char *[]){"box", "swizzle", NULL});
    const Tensor *tensor = check_tensor(L, 1, "the first argument");
    if (!push_option(L, 2, "box")) raise_error(L, "option 'box' is required");
    Shape box = check_sizes(L, lua_gettop(L), "box");
    if (box.rank != tensor->shape.rank)
        raise_error(L, "box must have a size for each of the tensor's %d dimensions, got %d",
                    tensor->shape.rank, box.rank);
    TensorMap map;
    check_status(L,
                 tensor_map_encode(tensor, box.sizes, (int)option_integer(L, 2, "swizzle", 0, 0, 128), &map));
    add_storage(push_bytes(L, &map, sizeof map, 1), tensor->storage);
    return 1;
}

static int texture_new(lua_State *L) {
    static const char *const filters[] = {"point", "linear", NULL};
    static const char *const addresses[] = {"wrap", "clamp", "mirror", "border", NULL};
    const Tensor *tensor = check_tensor(L, 1, "the first argument");
    luaL_checktype(L, 2, LUA_TTABLE);
    TextureOptions options = {.channels = (int)option_integer(L, 2, "channels", 1, 1, 4),
                              .address = option_name(L, 2, "address", TEXTURE_CLAMP, addresses),
                              .linear = option_name(L, 2, "filter", 0, filters),
                              .normalized = option_boolean(L, 2, "normalized", false),
                              .unit = option_boolean(L, 2, "unit", false)};
    uint64_t object = 0;
    check_status(L, texture_object(tensor, options, &object));
    add_storage(push_bytes(L, &object, sizeof object, 1), tensor->storage);
    return 1;
}

static int tensor_pointer(lua_State *L) {
    check_argument_count(L, 1);
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    storage_expose(tensor->storage, tensor->dtype);
    lua_pushinteger(L, tensor_count(tensor) > 0 ? (intptr_t)tensor_data(tensor) : 0);
    return 1;
}

static int bytes_len(lua_State *L) {
    lua_pushinteger(L, ((const Bytes *)check_object(L, 1, BYTES, "self"))->size);
    return 1;
}

static int bytes_data(lua_State *L) {
    const Bytes *bytes = check_object(L, 1, BYTES, "self");
    lua_pushlstring(L, bytes->data, bytes->size);
    return 1;
}

static int bytes_gc(lua_State *L) {
    Bytes *bytes = check_object(L, 1, BYTES, "self");
    while (bytes->storage_count > 0)
        storage_release(bytes->storages[--bytes->storage_count]);
    return 0;
}

void open_bytes(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"data", bytes_data}, {"__len", bytes_len}, {"__gc", bytes_gc}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"bytes", bytes_new}, {"tensor_map", tensor_map_new}, {"texture", texture_new}, {NULL, NULL}};
    register_type(L, BYTES, methods);
    register_functions(L, functions);
    register_tensor_methods(L, (const luaL_Reg[]){{"pointer", tensor_pointer}, {NULL, NULL}});
}
