/* Tensors as Lua values. */
#pragma once

#include "bindings/arguments.h"
#include "core/tensor.h"

/* NULL if the value is no tensor. Like check_tensor, it raises if the tensor has been freed. */
Tensor *test_tensor(lua_State *L, int index, const char *what);
Tensor *check_tensor(lua_State *L, int index, const char *what);

/* NULL if the option is not set; otherwise the tensor, which stays pushed. */
Tensor *push_tensor_option(lua_State *L, int options, const char *name);

/* Pushes a new row-major tensor with undefined contents, which the collector owns from here on. */
Tensor *push_tensor(lua_State *L, Shape shape, DType dtype, Device *device);

/* Pushes a tensor that shares `view`'s storage. */
Tensor *push_view(lua_State *L, const Tensor *view);

/* Pushes a tensor with no storage, for a function below to create in place. */
Tensor *push_blank_tensor(lua_State *L);

/* What every constructor accepts: check_options(L, 2, (const char *[]){CONSTRUCTOR_OPTIONS, "more", NULL}). */
#define CONSTRUCTOR_OPTIONS "dtype", "device", "pinned"

/* push_tensor as those options ask; `dtype` applies if they name none. */
Tensor *push_constructed(lua_State *L, Shape shape, DType dtype, int options);

/* A list of sizes. */
Shape check_shape(lua_State *L, int index, const char *what);

/* A dimension from 1 to `rank`, or negative from the end; returned from 0. */
int check_dim(lua_State *L, int index, const char *what, int rank);

/* Pushes the table of tensor methods, for register_functions. */
void push_tensor_methods(lua_State *L);
void push_tensor_metatable(lua_State *L);
