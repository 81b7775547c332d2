#include "kit/hook/python_script.h"

#include <algorithm>

#include "kit/hook/import_hook_source.h"
#include "kit/hook/library.h"

namespace opline::hook {

bool RunPythonScript(const PythonApi& python, std::initializer_list<const char*> sources,
                     const void* context) {
  constexpr int kFileInput = 257;
  PyObject* names =
      python.Py_BuildValue("{sOsssysK}", "__builtins__", python.PyEval_GetBuiltins(), "__name__",
                           "opline_hook", "HOOK_PATH", Library::At(kImportHookSource)->path(),
                           "CONTEXT", reinterpret_cast<unsigned long long>(context));
  const auto run = [&](const char* text) {
    PyObject* code = python.Py_CompileString(text, "<opline>", kFileInput);
    return code != nullptr && python.PyEval_EvalCode(code, names, names) != nullptr;
  };
  if (names != nullptr && run(kImportHookSource) && std::ranges::all_of(sources, run)) return true;
  python.PyErr_Clear();
  return false;
}

}  // namespace opline::hook
