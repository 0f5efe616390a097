#include "python/cpython.h"

#include <dlfcn.h>
#include <signal.h>

enum { CONFIG_BYTES = 4096 }; /* a PyConfig has about 450 */
enum { PY_FILE_INPUT = 257 };

CPython cpython;
PyObject *python_bridge;

#define SYMBOL(name) LIBRARY_SYMBOL(CPython, name)
// clang-format off
static const LibrarySymbol symbols[] = {
    SYMBOL(PyConfig_InitPythonConfig) SYMBOL(PyConfig_SetBytesArgv) SYMBOL(PyConfig_Clear)
    SYMBOL(Py_InitializeFromConfig)
    SYMBOL(PyGILState_Ensure) SYMBOL(PyGILState_Release) SYMBOL(PyEval_SaveThread) SYMBOL(PyEval_RestoreThread)
    SYMBOL(Py_IncRef) SYMBOL(Py_DecRef) SYMBOL(PyErr_Occurred) SYMBOL(PyErr_Fetch)
    SYMBOL(Py_CompileString) SYMBOL(PyImport_ExecCodeModule) SYMBOL(PyObject_CallMethod) SYMBOL(PyObject_Repr)
    SYMBOL(PyObject_Type) SYMBOL(Py_BuildValue)
    SYMBOL(PyUnicode_DecodeUTF8) SYMBOL(PyUnicode_AsUTF8AndSize) SYMBOL(PyBytes_AsStringAndSize)
    SYMBOL(PyLong_AsLongLong) SYMBOL(PyFloat_AsDouble) SYMBOL(PyList_Append) SYMBOL(PyList_Size)
    SYMBOL(PyList_GetItem) SYMBOL(PyDict_SetItem) SYMBOL(PyDict_Next)
    SYMBOL(PyCapsule_New) SYMBOL(PyCapsule_IsValid) SYMBOL(PyCapsule_GetPointer) SYMBOL(PyCapsule_SetName)
    SYMBOL(PyLong_Type) SYMBOL(PyFloat_Type) SYMBOL(PyBytes_Type) SYMBOL(PyList_Type) SYMBOL(PyDict_Type)
    SYMBOL(_Py_NoneStruct) SYMBOL(_Py_TrueStruct) SYMBOL(_Py_FalseStruct)
    {NULL, 0}};
// clang-format on

Status python_failure(void) {
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    cpython.PyErr_Fetch(&type, &value, &traceback);
    PyObject *shown = cpython.PyObject_Repr(value ? value : type);
    const char *text = shown ? cpython.PyUnicode_AsUTF8AndSize(shown, NULL) : NULL;
    Status status = fail(STATUS_FAILED, "Python failed with %s", text ? text : "an unknown error");
    cpython.Py_DecRef(shown);
    cpython.Py_DecRef(type);
    cpython.Py_DecRef(value);
    cpython.Py_DecRef(traceback);
    return status;
}

/* Python has these two signals ignored. The first is what ends `gpulua script.lua | head`. */
static PyStatus initialise_keeping_signals(const PyConfig *config) {
    struct sigaction broken_pipe, file_too_large;
    sigaction(SIGPIPE, NULL, &broken_pipe);
    sigaction(SIGXFSZ, NULL, &file_too_large);
    PyStatus status = cpython.Py_InitializeFromConfig(config);
    sigaction(SIGPIPE, &broken_pipe, NULL);
    sigaction(SIGXFSZ, &file_too_large, NULL);
    return status;
}

static Status initialise(const char *executable) {
    _Alignas(max_align_t) char room[CONFIG_BYTES] = {0};
    PyConfig *config = (PyConfig *)room;
    cpython.PyConfig_InitPythonConfig(config);
    PyStatus status = cpython.PyConfig_SetBytesArgv(config, 1, &executable);
    if (status.type == 0) status = initialise_keeping_signals(config);
    cpython.PyConfig_Clear(config);
    if (status.type == 0) return STATUS_OK;
    return fail(STATUS_UNAVAILABLE, "%s cannot start inside gpulua: %s", executable,
                status.message ? status.message : "it exited");
}

static Status run_bridge(const char *source) {
    PyObject *code = cpython.Py_CompileString(source, "<gpulua>", PY_FILE_INPUT);
    python_bridge = code ? cpython.PyImport_ExecCodeModule("_gpulua_bridge", code) : NULL;
    Status status = python_bridge ? STATUS_OK : python_failure();
    cpython.Py_DecRef(code);
    return status;
}

Status python_start(const char *library_file, const char *executable, const char *bridge_source) {
    static bool tried;
    if (tried) return fail(STATUS_UNAVAILABLE, "Python has failed to start, and cannot be started again");
    /* Extension modules name no library for Python's functions, and expect to find them loaded. */
    if (!dlopen(library_file, RTLD_NOW | RTLD_GLOBAL))
        return fail(STATUS_UNAVAILABLE, "cannot load Python's library: %s", dlerror());
    tried = true;
    TRY(library_bind(&(Library){.name = "Python", .file = library_file, .table = &cpython}, symbols));
    TRY(initialise(executable));
    Status status = run_bridge(bridge_source);
    cpython.PyEval_SaveThread();
    return status;
}

#ifdef __SANITIZE_ADDRESS__
/* Python is never finalised, and LeakSanitizer cannot see into the arenas that point to its blocks. */
const char *__lsan_default_suppressions(void) {
    return "leak:libpython3\nleak:/lib/python3\n";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
#endif
