/* CPython, opened on first use. The build needs no Python: the few functions that gpulua calls are declared
 * here, and no struct is looked into, so one binary serves every version from 3.9 on. */
#pragma once

#include "core/library.h"

#include <sys/types.h>

typedef struct PyObject PyObject;
typedef struct PyThreadState PyThreadState;
typedef struct PyConfig PyConfig;

typedef struct {
    int type; /* 0 for success */
    const char *function, *message;
    int exit_code;
} PyStatus;

/* A result is a new reference unless it says otherwise, and NULL if an exception has been set. */
typedef struct {
    void (*PyConfig_InitPythonConfig)(PyConfig *);
    PyStatus (*PyConfig_SetBytesArgv)(PyConfig *, ssize_t count, const char *const *arguments);
    void (*PyConfig_Clear)(PyConfig *);
    PyStatus (*Py_InitializeFromConfig)(const PyConfig *);

    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int state);
    PyThreadState *(*PyEval_SaveThread)(void);
    void (*PyEval_RestoreThread)(PyThreadState *);

    void (*Py_IncRef)(PyObject *);
    void (*Py_DecRef)(PyObject *); /* takes NULL too */
    PyObject *(*PyErr_Occurred)(void);
    void (*PyErr_Fetch)(PyObject **type, PyObject **value, PyObject **traceback);

    PyObject *(*Py_CompileString)(const char *source, const char *file, int start);
    PyObject *(*PyImport_ExecCodeModule)(const char *name, PyObject *code);
    PyObject *(*PyObject_CallMethod)(PyObject *, const char *name, const char *format, ...);
    PyObject *(*PyObject_Repr)(PyObject *);
    PyObject *(*PyObject_Type)(PyObject *);
    PyObject *(*Py_BuildValue)(const char *format, ...);

    PyObject *(*PyUnicode_DecodeUTF8)(const char *, ssize_t size, const char *errors);
    const char *(*PyUnicode_AsUTF8AndSize)(PyObject *, ssize_t *size);
    int (*PyBytes_AsStringAndSize)(PyObject *, const char **bytes, ssize_t *size);
    long long (*PyLong_AsLongLong)(PyObject *);
    double (*PyFloat_AsDouble)(PyObject *);
    int (*PyList_Append)(PyObject *list, PyObject *item);
    ssize_t (*PyList_Size)(PyObject *);
    PyObject *(*PyList_GetItem)(PyObject *, ssize_t index); /* borrowed */
    int (*PyDict_SetItem)(PyObject *dict, PyObject *key, PyObject *value);
    int (*PyDict_Next)(PyObject *, ssize_t *place, PyObject **key, PyObject **value); /* borrowed */

    PyObject *(*PyCapsule_New)(void *pointer, const char *name, void (*destructor)(PyObject *));
    int (*PyCapsule_IsValid)(PyObject *, const char *name);
    void *(*PyCapsule_GetPointer)(PyObject *, const char *name);
    int (*PyCapsule_SetName)(PyObject *, const char *name);

    PyObject *PyLong_Type, *PyFloat_Type, *PyBytes_Type, *PyList_Type, *PyDict_Type;
    PyObject *_Py_NoneStruct, *_Py_TrueStruct, *_Py_FalseStruct;
} CPython;

extern CPython cpython;

/* The module that python_start has run; NULL until then. */
extern PyObject *python_bridge;

/* Loads `library_file`, starts it as if it were the program `executable`, whose packages it then finds, and
 * runs `bridge_source` as a module. Python stays for the rest of the process. It can be tried only once.
 * Afterwards no thread holds the GIL, which each use of `cpython` needs. */
Status python_start(const char *library_file, const char *executable, const char *bridge_source);

/* Fails with the exception that is set, which it clears. */
Status python_failure(void);
