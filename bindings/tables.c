/* Tensors from nested Lua tables, and back. */
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "bindings/value.h"
#include "cpu/cpu.h"
#include "ops/map/copy.h"

#include <inttypes.h>

/* A walk through a contiguous CPU tensor in step with a nested table. */
typedef struct {
    const Tensor *tensor;
    char *next;
    int64_t position[MAX_RANK];
} Walk;

/* Follows the first item of each level. */
static Shape shape_of_table(lua_State *L, int index) {
    Shape shape = {0};
    for (lua_pushvalue(L, index); lua_istable(L, -1); lua_remove(L, -2)) {
        if (shape.rank == MAX_RANK)
            raise_error(L, "the table is nested more than %d deep, which is the limit", MAX_RANK);
        shape.sizes[shape.rank++] = check_list(L, -1, "the data");
        lua_rawgeti(L, -1, 1);
    }
    lua_pop(L, 1);
    return shape;
}

/* Pushes "data[2][3]" below the value on top of the stack. */
static const char *name_place(lua_State *L, const Walk *walk, int depth) {
    lua_pushliteral(L, "data");
    for (int d = 0; d < depth; d++) {
        lua_pushfstring(L, "[%I]", (lua_Integer)walk->position[d] + 1);
        lua_concat(L, 2);
    }
    lua_insert(L, -2);
    return lua_tostring(L, -2);
}

/* Stores and pops the value on top of the stack. Recursion stops at MAX_RANK. */
static void read_level(lua_State *L, Walk *walk, int depth) { // NOLINT(misc-no-recursion)
    const Tensor *tensor = walk->tensor;
    if (depth == tensor->shape.rank) {
        Value value;
        if (!test_value(L, -1, tensor->dtype, &value))
            check_value(L, -1, name_place(L, walk, depth), tensor->dtype);
        values_store(&value, tensor->dtype, walk->next, 1, 1);
        walk->next += dtype_size(tensor->dtype);
    } else {
        int64_t size = tensor->shape.sizes[depth];
        if (!lua_istable(L, -1))
            raise_expected(L, -1, name_place(L, walk, depth), "a table, like the first of its level");
        int64_t length = check_list(L, -1, "the data");
        if (length != size)
            raise_error(
                L, "the data is ragged: %s has %" PRId64 " items, and the first of its level has %" PRId64,
                name_place(L, walk, depth), length, size);
        for (int64_t i = 0; i < size; i++) {
            walk->position[depth] = i;
            lua_rawgeti(L, -1, i + 1);
            read_level(L, walk, depth + 1);
        }
    }
    lua_pop(L, 1);
}

/* Sizes of 0 take no memory in a tensor, but a table has to be visited for each row before them. */
static void check_table_size(lua_State *L, Shape shape) {
    check_status(L, shape_check(shape));
    int64_t items = 1;
    for (int d = 0; d < shape.rank && shape.sizes[d] > 0; d++)
        items *= shape.sizes[d];
    if (items > 1 << 28)
        raise_error(L, "%s is too large for a Lua table: the limit is 2^28 items", shape_text(shape).text);
}

Tensor *push_tensor_of_table(lua_State *L, int index, DType dtype) {
    index = lua_absindex(L, index);
    luaL_checkstack(L, MAX_RANK + LUA_MINSTACK, NULL);
    Shape shape = shape_of_table(L, index);
    check_table_size(L, shape);
    Tensor *tensor = push_tensor(L, shape, dtype, cpu_device());
    lua_pushvalue(L, index);
    read_level(L, &(Walk){.tensor = tensor, .next = tensor_data(tensor)}, 0);
    return tensor;
}

static void push_level(lua_State *L, Walk *walk, int depth) { // NOLINT(misc-no-recursion)
    const Tensor *tensor = walk->tensor;
    if (depth == tensor->shape.rank) {
        Value value;
        values_load(&value, tensor->dtype, walk->next, 1, 1);
        walk->next += dtype_size(tensor->dtype);
        push_value(L, tensor->dtype, value);
        return;
    }
    lua_createtable(L, (int)tensor->shape.sizes[depth], 0);
    for (int64_t i = 0; i < tensor->shape.sizes[depth]; i++) {
        push_level(L, walk, depth + 1);
        lua_rawseti(L, -2, i + 1);
    }
}

/* Pushes the tensor's dimensions from `depth` on, as nested tables. */
static void push_levels(lua_State *L, const Tensor *tensor, int depth) {
    luaL_checkstack(L, MAX_RANK + LUA_MINSTACK, NULL);
    if (tracing) trace_read(L, tensor);
    Tensor *fetched = push_blank_tensor(L);
    CHECK_RETRYING(L, (tensor_release(fetched), op_fetch(tensor, fetched)));
    push_level(L, &(Walk){.tensor = fetched, .next = tensor_data(fetched)}, depth);
    tensor_release(fetched);
}

void push_item(lua_State *L, const Tensor *tensor) {
    push_levels(L, tensor, tensor->shape.rank);
}

static int tensor_totable(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    check_table_size(L, tensor->shape);
    push_levels(L, tensor, 0);
    return 1;
}

static int tensor_item(lua_State *L) {
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    if (tensor_count(tensor) != 1)
        raise_error(L, "the tensor must have one element, but is %s", shape_text(tensor->shape).text);
    push_item(L, tensor);
    return 1;
}

void open_tables(lua_State *L) {
    static const luaL_Reg methods[] = {{"totable", tensor_totable}, {"item", tensor_item}, {NULL, NULL}};
    register_tensor_methods(L, methods);
}
