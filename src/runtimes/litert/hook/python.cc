// LiteRT's wheels hold a copy of the runtime that exports nothing, so its Python classes are
// wrapped.
#include <filesystem>
#include <functional>

#include "kit/hook/python_script.h"
#include "kit/hook/redirect.h"
#include "runtimes/litert/hook/attach.h"
#include "runtimes/litert/hook/interpreter_hook_source.h"
#include "runtimes/litert/hook/run.h"
#include "runtimes/litert/hook/sessions.h"
#include "runtimes/litert/hook/xnnpack_kernel.h"

namespace opline::litert {
namespace {

using hook::PyObject;

constexpr std::array kEntryPoints = {"PyInit__pywrap_litert_interpreter_wrapper",
                                     "PyInit__pywrap_tensorflow_interpreter_wrapper",
                                     "PyInit__pywrap_litert_compiled_model_wrapper"};

hook::PythonApi g_python;

// A call names its signature by a number, by a text, or not at all.
std::optional<std::uint64_t> CallOf(PyObject* arguments, PyObject* keywords) {
  ssize_t position = 0;
  if (keywords != nullptr && g_python.PyDict_Next(keywords, &position, nullptr, nullptr) != 0)
    return std::nullopt;
  if (g_python.PyTuple_Size(arguments) < 2) return 0;
  PyObject* first = g_python.PyTuple_GetItem(arguments, 1);
  PyObject* type = g_python.PyObject_Type(first);
  const unsigned long flags = g_python.PyType_GetFlags(type);
  g_python.Py_DecRef(type);
  constexpr unsigned long kIsInteger = 1UL << 24, kIsText = 1UL << 28;
  int overflow = 0;
  if ((flags & kIsInteger) != 0) return g_python.PyLong_AsLongLongAndOverflow(first, &overflow);
  if ((flags & kIsText) == 0) return std::nullopt;
  ssize_t size = 0;
  if (const char* text = g_python.PyUnicode_AsUTF8AndSize(first, &size))
    return std::hash<std::string_view>()({text, static_cast<std::size_t>(size)});
  g_python.PyErr_Clear();
  return std::nullopt;
}

// A wrapper in Python would add several microseconds to every run.
PyObject* TimeRun(PyObject* method, PyObject* arguments, PyObject* keywords) {
  const std::shared_ptr<Session> session = g_python.PyTuple_Size(arguments) > 0
                                               ? FindSession(g_python.PyTuple_GetItem(arguments, 0))
                                               : nullptr;
  if (!session) return g_python.PyObject_Call(method, arguments, keywords);
  Run run(*session, CallOf(arguments, keywords));
  PyObject* result = g_python.PyObject_Call(method, arguments, keywords);
  if (result != nullptr) run.Succeed();
  return result;
}

void* InitializeModule(hook::Next<void*()> next) {
  if (!g_python.Bind() ||
      !hook::RunPythonScript(g_python, {kPythonHookSource}, next.helper<char>()))
    opline_warn(0, "LiteRT's Python module was not hooked: opline needs CPython with ctypes");
  return next();
}

}  // namespace

void AttachPython(const hook::Library& library) {
  for (const char* entry_point : kEntryPoints) {
    // Newer wheels have all their code in one library, behind small modules.
    if (library.FindSymbol((std::string("Wrapped_") + entry_point).c_str()) != nullptr)
      HookXnnpack(library);
    if (!hook::OffersUnhooked(library, entry_point)) continue;
    HookXnnpack(library);
    hook::Redirects(library).Add<InitializeModule>(entry_point, const_cast<char*>(entry_point));
  }
}

#define OPLINE_FOR_PYTHON extern "C" [[gnu::visibility("default")]]

OPLINE_FOR_PYTHON void opline_litert_warn(const char* message) { opline_warn(0, message); }

OPLINE_FOR_PYTHON Delegate* opline_litert_onlooker() { return Interpreter::Onlooker(); }

// `create` makes the runtime's object, and applies a delegate to it.
OPLINE_FOR_PYTHON PyObject* opline_litert_load(PyObject* create, const char* path,
                                               const char* bytes, std::size_t size,
                                               const char* version) {
  auto session = std::make_shared<Session>(
      path != nullptr
          ? Source{std::filesystem::path(path).filename(), hook::ModelGraph::OfFile(path), version}
          : Source{"(from memory)", hook::ModelGraph({bytes, size}), version});
  const Interpreter::Loading loading(session->interpreter());
  PyObject* made = g_python.PyObject_CallObject(create, nullptr);
  if (made != nullptr) AddSession(made, session);
  return made;
}

OPLINE_FOR_PYTHON void opline_litert_close(const void* address) { RemoveSession(address); }

OPLINE_FOR_PYTHON PyObject* opline_litert_timed_method(PyObject* real) {
  static constinit hook::PyMethodWithKeywords method{"run", TimeRun};
  PyObject* function = g_python.PyCFunction_NewEx(&method, real, nullptr);
  if (function == nullptr) return nullptr;
  PyObject* bound = g_python.PyInstanceMethod_New(function);
  g_python.Py_DecRef(function);
  return bound;
}

}  // namespace opline::litert
