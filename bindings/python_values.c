#include "bindings/python_values.h"

#include "bindings/tensor.h"
#include "cpu/cpu.h"
#include "ops/graph.h"
#include "ops/map/copy.h"
#include "python/dlpack.h"

#include <string.h>

static const char VISIT[] = "gpu.PythonVisit", OBJECT[] = "gpu.PythonObject";

enum { MAX_DEPTH = 32 };

Visit *push_visit(lua_State *L) {
    if (!python_bridge) raise_error(L, "Python has not been started");
    Visit *visit = push_closing(L, VISIT, sizeof *visit);
    visit->gil_state = cpython.PyGILState_Ensure();
    visit->objects = cpython.Py_BuildValue("[]");
    if (visit->objects) return visit;
    Status status = python_failure();
    cpython.PyGILState_Release(visit->gil_state);
    raise_status(L, status);
}

static int visit_close(lua_State *L) {
    Visit *visit = check_object(L, 1, VISIT, "self");
    if (!visit->objects) return 0;
    cpython.Py_DecRef(visit->objects);
    visit->objects = NULL;
    cpython.PyGILState_Release(visit->gil_state);
    dlpack_end_loans();
    return 0;
}

/* Hands a new reference to the visit, and returns the object. For NULL it raises Python's exception. */
static PyObject *visit_keep(lua_State *L, Visit *visit, PyObject *object) {
    Status status =
        object && cpython.PyList_Append(visit->objects, object) == 0 ? STATUS_OK : python_failure();
    cpython.Py_DecRef(object);
    check_status(L, status);
    return object;
}

static void note_use(lua_State *L, Visit *visit, Storage *storage) {
    Device *device = storage->device;
    if (device_is_real_gpu(device)) {
        if (visit->gpu && device != visit->gpu)
            raise_error(L, "one tensor is on %s, and another on %s", visit->gpu->label, device->label);
        visit->gpu = device;
    }
    check_status(L, storage_use(storage, true));
    if (!storage->guard.moved) storage->anchored = true; /* Python may store the address */
    if (device->recording) check_status(L, graph_hold(device->recording, storage));
}

static PyObject *lend(lua_State *L, Visit *visit, const Tensor *tensor) {
    if (tensor_device(tensor)->described)
        raise_error(L, "a tensor on a described GPU has no values for Python");
    bool is_copy = visit->host_copies && device_is_real_gpu(tensor_device(tensor));
    Tensor *copy = is_copy ? push_tensor(L, tensor->shape, tensor->dtype, cpu_device()) : NULL;
    if (copy)
        CHECK_RETRYING(L, op_copy(copy, tensor));
    else
        note_use(L, visit, tensor->storage);
    bool on_gpu = !copy && device_is_real_gpu(tensor_device(tensor));
    PyObject *capsule = NULL;
    check_status(L, dlpack_lend(copy ? copy : tensor, &capsule));
    if (copy) {
        tensor_release(copy); /* the loan alone keeps it */
        lua_pop(L, 1);
    }
    return cpython.Py_BuildValue("(Nii)", capsule, on_gpu, is_copy);
}

static PyObject *check_python_value(lua_State *L, Visit *visit, int index, int depth);

static _Noreturn void refuse(lua_State *L, int index) {
    raise_error(L, "%s cannot be passed to Python", push_description(L, index));
}

static void append(lua_State *L, PyObject *list, PyObject *item) {
    if (cpython.PyList_Append(list, item) != 0) raise_status(L, python_failure());
}

static bool is_list(lua_State *L, int table) {
    lua_Integer length = (lua_Integer)lua_rawlen(L, table), count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1), count++) {
        if (lua_isinteger(L, -2) && lua_tointeger(L, -2) >= 1 && lua_tointeger(L, -2) <= length) continue;
        lua_pop(L, 2);
        return false;
    }
    return count == length;
}

/* Pushes a plain table of what `pairs` gives. A sweep's `p` has some of its fields only in that way. */
static void push_pairs(lua_State *L, int table) {
    lua_newtable(L);
    int copy = lua_gettop(L), step = copy + 1;
    luaL_getmetafield(L, table, "__pairs");
    lua_pushvalue(L, table);
    lua_call(L, 1, 3);
    while (true) {
        for (int i = 0; i < 3; i++)
            lua_pushvalue(L, step + i);
        lua_call(L, 2, 2);
        if (lua_isnil(L, -2)) break;
        lua_copy(L, -2, step + 2);
        lua_rawset(L, copy);
    }
    lua_settop(L, copy);
}

static PyObject *check_table(lua_State *L, Visit *visit, int table, int depth) {
    if (depth > MAX_DEPTH) raise_error(L, "a table holds itself, or is nested over %d deep", MAX_DEPTH);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    int top = lua_gettop(L);
    if (luaL_getmetafield(L, table, "__name") == LUA_TSTRING && strcmp(lua_tostring(L, -1), "gpu.Sizes") != 0)
        refuse(L, table);
    if (luaL_getmetafield(L, table, "__pairs") != LUA_TNIL) {
        push_pairs(L, table);
        table = lua_gettop(L);
    }
    bool listed = is_list(L, table);
    PyObject *made = visit_keep(L, visit, cpython.Py_BuildValue(listed ? "[]" : "{}"));
    for (lua_Integer i = 1; listed && lua_rawgeti(L, table, i) != LUA_TNIL; i++, lua_pop(L, 1))
        append(L, made, check_python_value(L, visit, lua_gettop(L), depth));
    for (lua_pushnil(L); !listed && lua_next(L, table); lua_pop(L, 1)) {
        int key = lua_gettop(L) - 1;
        if (!lua_isstring(L, key)) raise_expected(L, key, "each key of a table", "a string or a number");
        PyObject *name = check_python_value(L, visit, key, depth);
        if (cpython.PyDict_SetItem(made, name, check_python_value(L, visit, key + 1, depth)) != 0)
            raise_status(L, python_failure());
    }
    lua_settop(L, top);
    return made;
}

/* A new reference. */
static PyObject *make_scalar(lua_State *L, Visit *visit, int index) {
    if (lua_isinteger(L, index)) return cpython.Py_BuildValue("L", lua_tointeger(L, index));
    if (lua_type(L, index) == LUA_TNUMBER) return cpython.Py_BuildValue("d", lua_tonumber(L, index));
    if (lua_type(L, index) == LUA_TSTRING)
        return cpython.PyUnicode_DecodeUTF8(lua_tostring(L, index), (ssize_t)lua_rawlen(L, index),
                                            "surrogateescape");
    const Tensor *tensor = test_tensor(L, index, "a tensor among the arguments");
    if (tensor) return lend(L, visit, tensor);
    PyObject **object = luaL_testudata(L, index, OBJECT);
    if (!object || !*object) refuse(L, index);
    cpython.Py_IncRef(*object);
    return *object;
}

/* The visit owns the result. */
static PyObject *check_python_value(lua_State *L, Visit *visit, int index, int depth) {
    switch (lua_type(L, index)) {
    case LUA_TNIL: return cpython._Py_NoneStruct;
    case LUA_TBOOLEAN: return lua_toboolean(L, index) ? cpython._Py_TrueStruct : cpython._Py_FalseStruct;
    case LUA_TTABLE: return check_table(L, visit, index, depth + 1);
    default: return visit_keep(L, visit, make_scalar(L, visit, index));
    }
}

PyObject *check_python_list(lua_State *L, Visit *visit, int first, int last) {
    PyObject *list = visit_keep(L, visit, cpython.Py_BuildValue("[]"));
    for (int index = first; index <= last; index++)
        append(L, list, check_python_value(L, visit, index, 0));
    return list;
}

static void push_array(lua_State *L, PyObject *capsule) {
    Tensor *tensor = push_blank_tensor(L);
    check_status(L, dlpack_take(capsule, tensor));
    Device *device = tensor_device(tensor);
    if (device->recording) check_status(L, graph_hold(device->recording, tensor->storage));
    collect_before_allocating(L, device, 0);
}

static void push_list(lua_State *L, PyObject *list) {
    lua_newtable(L);
    for (ssize_t i = 0; i < cpython.PyList_Size(list); i++) {
        push_python_value(L, cpython.PyList_GetItem(list, i));
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_dict(lua_State *L, PyObject *dict) {
    lua_newtable(L);
    PyObject *key = NULL, *value = NULL;
    for (ssize_t place = 0; cpython.PyDict_Next(dict, &place, &key, &value);) {
        push_python_value(L, key);
        push_python_value(L, value);
        lua_rawset(L, -3);
    }
}

static void push_bytes(lua_State *L, PyObject *object) {
    const char *bytes = NULL;
    ssize_t size = 0;
    cpython.PyBytes_AsStringAndSize(object, &bytes, &size);
    lua_pushlstring(L, bytes, size);
}

static void push_opaque(lua_State *L, PyObject *object) {
    *(PyObject **)push_object(L, OBJECT, sizeof(PyObject *)) = object;
    cpython.Py_IncRef(object);
}

void push_python_value(lua_State *L, PyObject *object) {
    luaL_checkstack(L, LUA_MINSTACK, "too many results from Python");
    PyObject *type = cpython.PyObject_Type(object);
    cpython.Py_DecRef(type); /* the object keeps it */
    if (object == cpython._Py_NoneStruct)
        lua_pushnil(L);
    else if (object == cpython._Py_TrueStruct || object == cpython._Py_FalseStruct)
        lua_pushboolean(L, object == cpython._Py_TrueStruct);
    else if (type == cpython.PyLong_Type)
        lua_pushinteger(L, cpython.PyLong_AsLongLong(object));
    else if (type == cpython.PyFloat_Type)
        lua_pushnumber(L, cpython.PyFloat_AsDouble(object));
    else if (type == cpython.PyBytes_Type)
        push_bytes(L, object);
    else if (type == cpython.PyList_Type)
        push_list(L, object);
    else if (type == cpython.PyDict_Type)
        push_dict(L, object);
    else if (dlpack_is_capsule(object))
        push_array(L, object);
    else
        push_opaque(L, object);
}

static int object_gc(lua_State *L) {
    PyObject **object = check_object(L, 1, OBJECT, "self");
    int state = cpython.PyGILState_Ensure();
    cpython.Py_DecRef(*object);
    *object = NULL;
    cpython.PyGILState_Release(state);
    dlpack_end_loans();
    return 0;
}

void register_python_types(lua_State *L) {
    register_type(L, VISIT,
                  (const luaL_Reg[]){{"__close", visit_close}, {"__gc", visit_close}, {NULL, NULL}});
    register_type(L, OBJECT, (const luaL_Reg[]){{"__gc", object_gc}, {NULL, NULL}});
}
