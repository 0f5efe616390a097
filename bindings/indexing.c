/* t.field, t[index] and t[index] = value. */
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "core/util.h"
#include "core/view.h"

#include <inttypes.h>

enum { METHODS = 2, FIELDS, SPELLINGS, SIZES_METATABLE }; /* upvalues of __index */

typedef enum {
    FIELD_SHAPE,
    FIELD_STRIDES,
    FIELD_DTYPE,
    FIELD_DEVICE,
    FIELD_PINNED,
    FIELD_GUARD,
    FIELD_NDIM,
    FIELD_T,
    FIELD_COUNT
} Field;

static const char *const field_names[FIELD_COUNT] = {"shape",  "strides", "dtype", "device",
                                                     "pinned", "guard",   "ndim",  "T"};

/* A list with the metatable that scripts/gpu/habits.lua fills. */
static void push_sizes(lua_State *L, const int64_t *sizes, int rank) {
    push_integers(L, sizes, rank);
    lua_pushvalue(L, lua_upvalueindex(SIZES_METATABLE));
    lua_setmetatable(L, -2);
}

static void push_reversed(lua_State *L, Tensor view) {
    for (int d = 0; d < view.shape.rank / 2; d++)
        view_transpose(&view, d, view.shape.rank - 1 - d);
    push_view(L, &view);
}

static void push_field(lua_State *L, const Tensor *tensor, Field field) {
    switch (field) {
    case FIELD_SHAPE: push_sizes(L, tensor->shape.sizes, tensor->shape.rank); break;
    case FIELD_STRIDES: push_sizes(L, tensor->strides, tensor->shape.rank); break;
    case FIELD_NDIM: lua_pushinteger(L, tensor->shape.rank); break;
    case FIELD_T: push_reversed(L, *tensor); break;
    case FIELD_DTYPE: lua_pushstring(L, dtype_name(tensor->dtype)); break;
    case FIELD_GUARD: push_guard_side(L, tensor->storage->guard.side); break;
    case FIELD_DEVICE: lua_pushstring(L, tensor_device(tensor)->label); break;
    default: lua_pushboolean(L, tensor->storage->pinned);
    }
}

int64_t check_index(lua_State *L, int index, int dim, int64_t size) {
    int64_t i = check_integer(L, index, "an index");
    if (i == 0 || i > size || i < -size)
        raise_error(L, "index %" PRId64 " is out of range for dimension %d, of size %" PRId64 "%s", i,
                    dim + 1, size, i == 0 ? " (indices start at 1)" : "");
    return i > 0 ? i - 1 : i + size;
}

/* Narrows dimension `dim` by the range on top of the stack: {}, {i}, {first, last} or {first, last, step}. */
static void apply_range(lua_State *L, Tensor *view, int dim, int source_dim) {
    Shape range = check_sizes(L, -1, "a range");
    if (range.rank == 0) return;
    if (range.rank > 3)
        raise_error(L, "a range is {first, last} or {first, last, step}, got %d numbers", range.rank);
    int64_t size = view->shape.sizes[dim], step = range.rank == 3 ? range.sizes[2] : 1;
    int64_t first = range.sizes[0], last = range.sizes[range.rank > 1];
    int64_t start = first < 0 ? first + size : first - 1, end = last < 0 ? last + size + 1 : last;
    if (step < 1) raise_error(L, "a range's step must be at least 1, got %" PRId64, step);
    if (start < 0 || end > size || end < start)
        raise_error(L, "{%" PRId64 ", %" PRId64 "} is out of range for dimension %d, of size %" PRId64, first,
                    last, source_dim + 1, size);
    view_narrow(view, dim, start, ceil_div(end - start, step));
    if (view->shape.sizes[dim] > 1) view->strides[dim] *= step;
}

/* The part of the tensor at 1 that the key at 2 names. */
static Tensor indexed(lua_State *L) {
    Tensor view = *check_tensor(L, 1, "the tensor");
    bool list = lua_istable(L, 2);
    if (!list && lua_type(L, 2) != LUA_TNUMBER)
        raise_expected(L, 2, "an index", "a number or a list in braces");
    int64_t count = list ? check_list(L, 2, "the index") : 1;
    if (count > view.shape.rank)
        raise_error(L, "too many indices: got %" PRId64 " for a tensor that is %s", count,
                    shape_text(view.shape).text);
    for (int d = 0, kept = 0; d < count; d++) {
        if (list)
            lua_rawgeti(L, 2, d + 1);
        else
            lua_pushvalue(L, 2);
        if (lua_istable(L, -1))
            apply_range(L, &view, kept++, d);
        else
            view_select(&view, kept, check_index(L, -1, d, view.shape.sizes[kept]));
        lua_pop(L, 1);
    }
    return view;
}

static int tensor_index(lua_State *L) {
    if (lua_type(L, 2) == LUA_TSTRING) {
        lua_pushvalue(L, 2);
        if (lua_rawget(L, lua_upvalueindex(METHODS)) != LUA_TNIL) return 1;
        lua_pushvalue(L, 2);
        if (lua_rawget(L, lua_upvalueindex(FIELDS)) != LUA_TNIL) {
            push_field(L, check_tensor(L, 1, "the tensor"), (Field)lua_tointeger(L, -1));
            return 1;
        }
        lua_pushvalue(L, 2);
        if (lua_rawget(L, lua_upvalueindex(SPELLINGS)) == LUA_TNIL) return 1;
        raise_error(L, "a tensor has no '%s': use %s", lua_tostring(L, 2), lua_tostring(L, -1));
    }
    Tensor view = indexed(L);
    if (view.shape.rank == 0)
        push_item(L, &view);
    else
        push_view(L, &view);
    return 1;
}

static int tensor_newindex(lua_State *L) {
    if (tracing) return trace_divert(L);
    if (lua_type(L, 2) == LUA_TSTRING)
        raise_error(L, "a tensor's fields cannot be set, and '%s' is no index", lua_tostring(L, 2));
    Tensor view = indexed(L);
    assign_value(L, &view, 3);
    return 0;
}

void open_indexing(lua_State *L) {
    push_tensor_metatable(L);
    lua_pushliteral(L, "index");
    push_tensor_methods(L);
    lua_newtable(L);
    for (int field = 0; field < FIELD_COUNT; field++)
        set_integer(L, field_names[field], field);
    lua_pushvalue(L, -1);
    lua_setfield(L, -5, "__fields"); /* the REPL completes from these and from __methods */
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, -6, "__spellings"); /* Python's names, with what to use in their place */
    luaL_newmetatable(L, "gpu.Sizes");
    lua_pushvalue(L, -1);
    lua_setfield(L, -8, "sizes_metatable");
    lua_pushcclosure(L, tensor_index, SIZES_METATABLE);
    lua_setfield(L, -2, "__index");

    lua_pushliteral(L, "index");
    lua_pushcclosure(L, tensor_newindex, 1);
    lua_setfield(L, -2, "__newindex");
    lua_pop(L, 1);
}
