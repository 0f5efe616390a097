/* gpu.load and gpu.save */
#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "cpu/cpu.h"
#include "io/json_memory.h"
#include "io/tensor_file.h"

#include <inttypes.h>

static const char OPEN_FILE[] = "gpu.TensorFile", CONTENTS[] = "gpu.FileContents";

/* Both functions take the path first. */
enum { PATH = 1, LOAD_OPTIONS = 2, SAVE_DATA = 2, SAVE_OPTIONS = 3 };

/* Puts the file's name before a failure's message. */
static Status in_file(lua_State *L, Status status) {
    if (status != STATUS_OK) status_record(STATUS_FAILED, "%s: %s", lua_tostring(L, PATH), status_message());
    return status;
}

static const FileFormat *check_format(lua_State *L) {
    const FileFormat *format = NULL;
    check_status(L, in_file(L, file_format(check_string(L, PATH, "the path"), &format)));
    return format;
}

static void check_room(lua_State *L, const TensorFile *file) {
    const Device *device =
        option_boolean(L, LOAD_OPTIONS, "pinned", false) ? cpu_device() : option_device(L, LOAD_OPTIONS);
    int64_t bytes = 0;
    for (int64_t i = 0; i < file->count && bytes <= INT64_MAX / 2; i++) {
        const Stored *stored = &file->tensors[i];
        DType dtype = option_name(L, LOAD_OPTIONS, "dtype", (int)stored->dtype, dtype_names);
        bytes += shape_count(stored->shape) * dtype_size(dtype);
    }
    if (bytes > device->info.memory_bytes)
        raise_error(L, "%s: the file is too large: it needs %" PRId64 " bytes, and %s has %" PRId64,
                    lua_tostring(L, PATH), bytes, device->label, device->info.memory_bytes);
}

static void push_stored(lua_State *L, const TensorFile *file, const Stored *stored) {
    const Tensor *tensor = push_constructed(L, stored->shape, stored->dtype, LOAD_OPTIONS);
    CHECK_RETRYING(L, in_file(L, tensor_file_read(file, stored, tensor)));
}

static void push_text(lua_State *L, Text text) {
    lua_pushlstring(L, text.data, text.length);
}

static void push_metadata(lua_State *L, const TensorFile *file) {
    lua_newtable(L);
    for (int64_t i = 0; i < file->metadata_count; i++) {
        push_text(L, file->metadata[2 * i]);
        push_text(L, file->metadata[2 * i + 1]);
        lua_rawset(L, -3);
    }
}

static Text check_text(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TSTRING) raise_expected(L, index, what, "a string");
    return (Text){lua_tostring(L, index), (int64_t)lua_rawlen(L, index)};
}

/* Leaves the list pushed. The names are borrowed from it. */
static Wanted read_wanted(lua_State *L, const FileFormat *format) {
    if (!push_option(L, LOAD_OPTIONS, "names")) return (Wanted){0};
    if (!format->named) raise_error(L, "%s files have no names", format->extension);
    int list = lua_gettop(L);
    int64_t count = check_list(L, list, "names");
    Text *names = lua_newuserdatauv(L, count * sizeof *names, 0);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, list, i + 1);
        names[i] = check_text(L, -1, "each of names");
        lua_pop(L, 1);
    }
    return (Wanted){names, count};
}

static int load(lua_State *L) {
    check_options(L, LOAD_OPTIONS, (const char *[]){CONSTRUCTOR_OPTIONS, "names", NULL});
    const FileFormat *format = check_format(L);
    TensorFile *file = push_closing(L, OPEN_FILE, sizeof *file);
    check_status(L,
                 in_file(L, tensor_file_open(file, format, lua_tostring(L, PATH), read_wanted(L, format))));
    check_room(L, file);
    if (!format->named) {
        push_stored(L, file, file->tensors);
        return 1;
    }
    lua_newtable(L);
    for (int64_t i = 0; i < file->count; i++) {
        push_text(L, file->tensors[i].name);
        push_stored(L, file, &file->tensors[i]);
        lua_rawset(L, -3);
    }
    push_metadata(L, file);
    return 2;
}

static void read_metadata(lua_State *L, Contents *contents) {
    if (!push_option(L, SAVE_OPTIONS, "metadata")) return;
    if (!lua_istable(L, -1)) raise_expected(L, -1, "metadata", "a table of strings");
    json_watch_memory();
    contents->metadata = json_object();
    check_status(L, json_had_memory());
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        const char *key = check_string(L, -2, "each key of metadata");
        Text text = check_text(L, -1, "each value of metadata");
        json_t *value = json_stringn(text.data, text.length);
        if (json_object_set_new(contents->metadata, key, value) == 0) continue;
        check_status(L, json_had_memory());
        raise_error(L, "'%s' in metadata, or its value, is not valid UTF-8", key);
    }
    lua_pop(L, 1);
}

/* Leaves the list pushed. Its names and tensors are borrowed from the table. */
static void read_named_tensors(lua_State *L, Contents *contents) {
    if (!lua_istable(L, SAVE_DATA))
        raise_expected(L, SAVE_DATA, "the data of .safetensors", "a table of tensors by name");
    int64_t capacity = 0;
    for (lua_pushnil(L); lua_next(L, SAVE_DATA); lua_pop(L, 1))
        capacity++;
    contents->tensors = lua_newuserdatauv(L, capacity * sizeof *contents->tensors, 0);
    for (lua_pushnil(L); contents->count < capacity && lua_next(L, SAVE_DATA); lua_pop(L, 1)) {
        const char *name = check_string(L, -2, "each tensor's name");
        char what[64];
        snprintf(what, sizeof what, "'%.60s'", name);
        contents->tensors[contents->count++] = (NamedTensor){name, *check_tensor(L, -1, what)};
    }
}

static int save(lua_State *L) {
    check_options(L, SAVE_OPTIONS, (const char *[]){"metadata", NULL});
    const FileFormat *format = check_format(L);
    if (!format->write_header)
        raise_error(L, "%s files are only loaded: use .safetensors", format->extension);
    Contents *contents = push_closing(L, CONTENTS, sizeof *contents);
    read_metadata(L, contents);
    NamedTensor only;
    if (format->named) {
        read_named_tensors(L, contents);
    } else {
        if (contents->metadata) raise_error(L, "%s files have no metadata", format->extension);
        only = (NamedTensor){.tensor = *check_tensor(L, SAVE_DATA, "the data of .npy")};
        *contents = (Contents){.tensors = &only, .count = 1};
    }
    /* No retry after a collection, whose finalisers could take away what is borrowed. */
    check_status(L, in_file(L, tensor_file_save(format, lua_tostring(L, PATH), contents)));
    return 0;
}

static int close_file(lua_State *L) {
    tensor_file_close(check_object(L, 1, OPEN_FILE, "self"));
    return 0;
}

static int close_contents(lua_State *L) {
    Contents *contents = check_object(L, 1, CONTENTS, "self");
    json_decref(contents->metadata);
    *contents = (Contents){0};
    return 0;
}

void open_files(lua_State *L) {
    register_type(L, OPEN_FILE,
                  (const luaL_Reg[]){{"__close", close_file}, {"__gc", close_file}, {NULL, NULL}});
    register_type(L, CONTENTS,
                  (const luaL_Reg[]){{"__close", close_contents}, {"__gc", close_contents}, {NULL, NULL}});
    register_functions(L, (const luaL_Reg[]){{"load", load}, {"save", save}, {NULL, NULL}});
}
