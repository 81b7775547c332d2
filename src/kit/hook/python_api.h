#pragma once

#include <dlfcn.h>
#include <sys/types.h>

#include <type_traits>

// The functions of CPython that we call. Any interpreter that loads modules exports them, so one
// build of ours serves every version.
namespace opline::hook {

struct PyObject;

// PyMethodDef, for a function that takes a tuple of arguments.
struct PyMethod {
  const char* name;
  PyObject* (*call)(PyObject* self, PyObject* arguments);
  int flags = 1;
  const char* doc = nullptr;
};

// The same, for one that takes a dictionary of keywords too.
struct PyMethodWithKeywords {
  const char* name;
  PyObject* (*call)(PyObject* self, PyObject* arguments, PyObject* keywords);
  int flags = 3;
  const char* doc = nullptr;
};

// clang-format off
#define OPLINE_PYTHON_FUNCTIONS(X)                                                                 \
  X(Py_BuildValue, PyObject*(const char*, ...))                                                    \
  X(Py_CompileString, PyObject*(const char*, const char*, int))                                    \
  X(Py_DecRef, void(PyObject*))                                                                    \
  X(PyBytes_AsStringAndSize, int(PyObject*, char**, ssize_t*))                                     \
  X(PyCFunction_NewEx, PyObject*(void* method, PyObject*, PyObject*))                              \
  X(PyDict_Next, int(PyObject*, ssize_t*, PyObject**, PyObject**))                                 \
  X(PyErr_Clear, void())                                                                           \
  X(PyErr_ExceptionMatches, int(PyObject*))                                                        \
  X(PyErr_Fetch, void(PyObject**, PyObject**, PyObject**))                                         \
  X(PyErr_Restore, void(PyObject*, PyObject*, PyObject*))                                          \
  X(PyEval_EvalCode, PyObject*(PyObject*, PyObject*, PyObject*))                                   \
  X(PyEval_GetBuiltins, PyObject*())                                                               \
  X(PyInstanceMethod_New, PyObject*(PyObject*))                                                    \
  X(PyList_GetItem, PyObject*(PyObject*, ssize_t))                                                 \
  X(PyList_Size, ssize_t(PyObject*))                                                               \
  X(PyLong_AsLongLongAndOverflow, long long(PyObject*, int*))                                      \
  X(PyLong_AsVoidPtr, void*(PyObject*))                                                            \
  X(PyLong_AsLongLong, long long(PyObject*))                                                       \
  X(PyObject_Call, PyObject*(PyObject*, PyObject*, PyObject*))                                     \
  X(PyObject_CallObject, PyObject*(PyObject*, PyObject*))                                          \
  X(PyObject_CallFunctionObjArgs, PyObject*(PyObject*, ...))                                       \
  X(PyObject_GenericGetDict, PyObject*(PyObject*, void*))                                          \
  X(PyObject_GetAttr, PyObject*(PyObject*, PyObject*))                                             \
  X(PyObject_Type, PyObject*(PyObject*))                                                           \
  X(PyType_GetFlags, unsigned long(PyObject*))                                                     \
  X(PyType_IsSubtype, int(PyObject*, PyObject*))                                                   \
  X(PyTuple_GetItem, PyObject*(PyObject*, ssize_t))                                                \
  X(PyTuple_Size, ssize_t(PyObject*))                                                              \
  X(PyUnicode_AsUTF8AndSize, const char*(PyObject*, ssize_t*))                                     \
  X(PyUnicode_InternFromString, PyObject*(const char*))
// clang-format on

struct PythonApi {
  // Returns whether it found them all.
  bool Bind() {
    bool found = true;
#define OPLINE_BIND(name, ...)                                           \
  (name) = reinterpret_cast<decltype(name)>(dlsym(RTLD_DEFAULT, #name)); \
  found = found && (name) != nullptr;
    OPLINE_PYTHON_FUNCTIONS(OPLINE_BIND)
#undef OPLINE_BIND
    return found;
  }

#define OPLINE_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  OPLINE_PYTHON_FUNCTIONS(OPLINE_DECLARE)
#undef OPLINE_DECLARE
};

}  // namespace opline::hook
