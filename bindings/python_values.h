/* Values between Lua and Python. scripts/gpu/python/bridge.py does the half that is easier in Python. */
#pragma once

#include "bindings/arguments.h"
#include "core/device.h"
#include "python/cpython.h"

/* One call's dealings with Python. It holds the GIL and every object that it has made until it is closed, so
 * that an error at any point leaks nothing. */
typedef struct {
    PyObject *objects; /* a list; NULL once it is closed */
    int gil_state;
    Device *gpu;      /* that of the tensors that have been lent, if they are on one */
    bool host_copies; /* a GPU's tensors go as copies on the CPU */
} Visit;

/* Pushes a visit that closes when the calling function ends. */
Visit *push_visit(lua_State *L);

/* A list of the values from `first` to `last`. A tensor becomes (capsule, is on a GPU, is a copy). */
PyObject *check_python_list(lua_State *L, Visit *visit, int first, int last);

/* Pushes None, a bool, int, float, bytes, list, dict or capsule as Lua's, and all else as a gpu.PythonObject.
 */
void push_python_value(lua_State *L, PyObject *object);

void register_python_types(lua_State *L);
