/* Tensors as Lua values. */
#pragma once

#include "bindings/arguments.h"
#include "core/tensor.h"

/* NULL if the value is no tensor. Like check_tensor, it raises if the tensor has been freed. */
Tensor *test_tensor(lua_State *L, int index, const char *what);
Tensor *check_tensor(lua_State *L, int index, const char *what);

/* How many tensors the collector has taken. While that stays the same, so does the tensor at an address. */
extern uint64_t tensors_collected;

/* NULL if the option is not set; otherwise the tensor, which stays pushed. */
Tensor *push_tensor_option(lua_State *L, int options, const char *name);

/* Pushes a new row-major tensor with undefined contents, which the collector owns from here on. */
Tensor *push_tensor(lua_State *L, Shape shape, DType dtype, Device *device);

/* Pushes a tensor that shares `view`'s storage. */
Tensor *push_view(lua_State *L, const Tensor *view);

/* Pushes a tensor with no storage, for a function below to create in place. */
Tensor *push_blank_tensor(lua_State *L);

/* Collects garbage if `bytes` more would pass the device's threshold. push_tensor does this by itself. */
void collect_before_allocating(lua_State *L, Device *device, int64_t bytes);

/* The options that every constructor accepts, for its list in check_options. */
#define CONSTRUCTOR_OPTIONS "dtype", "device", "pinned", "guard"

/* push_tensor as those options ask; `dtype` applies if they name none. */
Tensor *push_constructed(lua_State *L, Shape shape, DType dtype, int options);

/* A list of at most MAX_RANK integers as a Shape. check_shape also passes it through shape_check. */
Shape check_sizes(lua_State *L, int index, const char *what);
Shape check_shape(lua_State *L, int index, const char *what);

/* A dimension from 1 to `rank`, or negative from the end; returned from 0. */
int check_dim(lua_State *L, int index, const char *what, int rank);

/* One dimension or a list of them, as a bit for each. */
unsigned check_dims(lua_State *L, int index, const char *what, int rank);

/* An index from 1 to `size`, or negative from the end, into dimension `dim`; returned from 0. */
int64_t check_index(lua_State *L, int index, int dim, int64_t size);

/* Pushes the nested table at `index`, or the one number there, as a CPU tensor. */
Tensor *push_tensor_of_table(lua_State *L, int index, DType dtype);

/* out:copy(value), for a tensor or a nested table, or out:fill(value) for anything else. */
void assign_value(lua_State *L, const Tensor *out, int index);

/* Pushes a tensor's one element as a Lua value. */
void push_item(lua_State *L, const Tensor *tensor);

/* Pushes a pinned tensor, for push_constructed. */
Tensor *push_pinned_tensor(lua_State *L, Shape shape, DType dtype);

/* A side as scripts write it, in the option `guard` and the field of that name: false, true or "start". */
GuardSide option_guard(lua_State *L, int options);
void push_guard_side(lua_State *L, GuardSide side);

/* Pushes a guarded tensor, for push_constructed. */
Tensor *push_guarded_tensor(lua_State *L, Shape shape, DType dtype, Device *device, GuardSide side);

/* Pushes the table of tensor methods, or of metamethods, for register_variant. */
void push_tensor_methods(lua_State *L);
void push_tensor_metatable(lua_State *L);

void register_tensor_methods(lua_State *L, const luaL_Reg *methods);
