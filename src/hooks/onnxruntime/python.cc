// When Python imports the runtime's module, python_hook.py is run. It wraps InferenceSession, and
// calls the functions at the end of this file. Nothing is added to Python's path or start-up.
#include <dlfcn.h>

#include <memory>

#include "hooks/loader/lock.h"
#include "hooks/loader/redirect.h"
#include "hooks/onnxruntime/attach.h"
#include "hooks/onnxruntime/input_shapes.h"
#include "hooks/onnxruntime/program_session.h"
#include "python_hook_source.h"

namespace opline::ort {
namespace {

constexpr const char* kEntryPoint = "PyInit_onnxruntime_pybind11_state";

struct Runtimes : std::vector<std::unique_ptr<Runtime>> {};

// A function of Python's stable interface, which any interpreter that loads modules exports.
template <typename R = void*, typename... Arguments>
R Python(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<R (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
  return function != nullptr ? function(arguments...) : R();
}

// What it makes lives as long as the interpreter.
bool RunHookSource(Runtime& runtime) {
  constexpr int kFileInput = 257;
  void* code = Python("Py_CompileString", kPythonHookSource, "<opline>", kFileInput);
  void* names = code == nullptr ? nullptr
                                : Python("Py_BuildValue", "{sOsssysK}", "__builtins__",
                                         Python("PyEval_GetBuiltins"), "__name__", "opline_hook",
                                         "HOOKS_PATH", hooks::Library::At(&kEntryPoint)->path(),
                                         "RUNTIME", reinterpret_cast<unsigned long long>(&runtime));
  if (names != nullptr && Python("PyEval_EvalCode", code, names, names) != nullptr) return true;
  Python<void>("PyErr_Clear");
  return false;
}

void* InitializeModule(hooks::Next<void*()> next) {
  if (!RunHookSource(*next.helper<Runtime>()))
    opline_warn(0,
                "ONNX Runtime's Python module was not hooked: opline needs CPython 3.8 or later, "
                "with ctypes");
  return next();
}

}  // namespace

void AttachPython(const hooks::Library& library) {
  if (!hooks::OffersUnhooked(library, kEntryPoint)) return;
  Runtime* runtime =
      hooks::Shared<Runtimes>()->emplace_back(std::make_unique<Runtime>(library)).get();
  hooks::Redirects(library).Add<InitializeModule>(kEntryPoint, runtime);
}

#define OPLINE_FOR_PYTHON extern "C" [[gnu::visibility("default")]]

OPLINE_FOR_PYTHON void opline_ort_warn(const char* message) { opline_warn(0, message); }

OPLINE_FOR_PYTHON SessionLoad* opline_ort_begin_load(Runtime* runtime, const char* version,
                                                     const char* path, const char* bytes,
                                                     std::size_t size, bool profiles, bool parallel,
                                                     int threads, const char* optimized_path) {
  runtime->version = version;
  return new SessionLoad(*runtime, path, {bytes, size},
                         {profiles, parallel, threads, optimized_path});
}
OPLINE_FOR_PYTHON const char* opline_ort_profile_prefix(SessionLoad* load) {
  return load->profile_prefix().c_str();
}
OPLINE_FOR_PYTHON const char* opline_ort_optimized_path(SessionLoad* load) {
  return load->optimized_path().c_str();
}
OPLINE_FOR_PYTHON bool opline_ort_separates_weights(SessionLoad* load) {
  return load->separates_weights();
}
OPLINE_FOR_PYTHON void opline_ort_step_down(SessionLoad* load) { load->StepDown(); }
OPLINE_FOR_PYTHON void opline_ort_end_load(SessionLoad* load) { delete load; }

// `end_profiling` writes the name of the file into the buffer that it is given.
OPLINE_FOR_PYTHON ProgramSession* opline_ort_open(SessionLoad* load,
                                                  void (*end_profiling)(char*, std::size_t)) {
  return new ProgramSession(*load, [=] {
    std::array<char, 4096> path{};
    end_profiling(path.data(), path.size() - 1);
    return std::string(path.data());
  });
}
OPLINE_FOR_PYTHON void opline_ort_read_profile(ProgramSession* session, const char* path) {
  session->ReadProgramsProfile(path);
}
OPLINE_FOR_PYTHON void opline_ort_close(ProgramSession* session) { session->Close(); }
OPLINE_FOR_PYTHON void opline_ort_delete(ProgramSession* session) { delete session; }

OPLINE_FOR_PYTHON opline_id opline_ort_inputs(const char* shapes, std::size_t size) {
  return InputsId({shapes, size});
}

// Null if it would have to wait and may not.
OPLINE_FOR_PYTHON ProgramSession::Run* opline_ort_begin_run(ProgramSession* session,
                                                            opline_id inputs, bool may_wait) {
  const std::optional<ProgramSession::Turn> turn = session->TakeTurn(false, may_wait);
  return turn ? new ProgramSession::Run(*session, *turn, inputs) : nullptr;
}
OPLINE_FOR_PYTHON void opline_ort_end_run(ProgramSession::Run* run, bool succeeded) {
  std::unique_ptr<ProgramSession::Run>(run)->End(succeeded);
}

// Returns whether it is the first.
OPLINE_FOR_PYTHON bool opline_ort_begin_async_run(ProgramSession* session) {
  return session->TakeTurn(true)->is_first;
}
OPLINE_FOR_PYTHON void opline_ort_end_async_run(ProgramSession* session, bool is_first,
                                                opline_id inputs, bool succeeded) {
  session->EndAsyncRun({is_first, true}, inputs, succeeded);
}

}  // namespace opline::ort
