/* The native half of gpu.python: calls to the functions of scripts/gpu/python/bridge.py. */
#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/python_values.h"
#include "cuda/device.h"
#include "cuda/foreign.h"

#include <stdio.h>

static int start(lua_State *L) {
    check_status(L, python_start(check_string(L, 1, "the library"), check_string(L, 2, "the executable"),
                                 check_string(L, 3, "the bridge")));
    return 0;
}

/* Waiting for the GPU may mean waiting for a callback that is written in Python. */
static Status without_gil(Status (*wait)(Device *), Device *gpu) {
    PyThreadState *thread = cpython.PyEval_SaveThread();
    Status status = wait(gpu);
    cpython.PyEval_RestoreThread(thread);
    return status;
}

/* A list: true and the results, or false, the kind of failure and its text. */
static PyObject *call_bridge(lua_State *L, Visit *visit, const char *name, PyObject *arguments, Device *gpu) {
    fflush(stdout); /* Python has a buffer of its own */
    if (gpu) check_status(L, without_gil(cuda_foreign_enter, gpu));
    long long stream = gpu ? (intptr_t)gpu->stream : 0;
    PyObject *answer = cpython.PyObject_CallMethod(python_bridge, "serve", "sOLi", name, arguments, stream,
                                                   gpu && gpu->recording);
    Status status =
        answer && cpython.PyList_Append(visit->objects, answer) == 0 ? STATUS_OK : python_failure();
    cpython.Py_DecRef(answer);
    if (gpu) check_status(L, without_gil(cuda_foreign_leave, gpu));
    check_status(L, status);
    /* A fault in a kernel is the cause of whatever Python then raised. */
    bool raised = cpython.PyList_GetItem(answer, 0) == cpython._Py_FalseStruct;
    if (raised && gpu && !gpu->recording) check_status(L, without_gil(gpu->calls->sync, gpu));
    return answer;
}

typedef enum { USE_NO_DEVICE, USE_TENSORS, USE_HOST_COPIES } Use;

/* The GPU that the code must be kept in order with, if there is one. */
static Device *gpu_for(lua_State *L, const Visit *visit) {
    Device *device = visit->gpu ? visit->gpu : default_device(L);
    if (device_is_on_host(device) && device->recording)
        check_status(L, fail(STATUS_UNSUPPORTED, "a graph on the cpu cannot record a Python function"));
    return device_is_real_gpu(device) ? device : NULL;
}

/* python_call(use, name, ...) */
static int call(lua_State *L) {
    Use use = check_name(L, 1, "use", (const char *[]){"no device", "tensors", "host copies", NULL});
    const char *name = check_string(L, 2, "the name");
    int last = lua_gettop(L);
    Visit *visit = push_visit(L);
    visit->host_copies = use == USE_HOST_COPIES;
    PyObject *arguments = check_python_list(L, visit, 3, last);
    PyObject *answer =
        call_bridge(L, visit, name, arguments, use == USE_NO_DEVICE ? NULL : gpu_for(L, visit));
    ssize_t count = cpython.PyList_Size(answer);
    for (ssize_t i = 0; i < count; i++)
        push_python_value(L, cpython.PyList_GetItem(answer, i));
    return (int)count;
}

void open_python(lua_State *L) {
    register_python_types(L);
    register_functions(L, (const luaL_Reg[]){{"python_start", start}, {"python_call", call}, {NULL, NULL}});
}
