// When Python imports the runtime's module, python_hook.py is run. It wraps InferenceSession, and
// calls the functions at the end of this file. Nothing is added to Python's path or start-up.
#include <map>
#include <memory>

#include "kit/hook/input_shapes.h"
#include "kit/hook/lock.h"
#include "kit/hook/python_script.h"
#include "kit/hook/redirect.h"
#include "kit/hook/stray_steps.h"
#include "runtimes/onnxruntime/hook/attach.h"
#include "runtimes/onnxruntime/hook/program_session.h"
#include "runtimes/onnxruntime/hook/python_hook_source.h"

namespace opline::onnxruntime {
namespace {

using hook::PyObject;

constexpr const char* kEntryPoint = "PyInit_onnxruntime_pybind11_state";

// A copy of the compiled module. Its runtime is made with its first session.
struct PythonModule {
  hook::Library library;
  std::unique_ptr<ProgramRuntime> runtime{};
};
struct PythonModules : std::vector<std::unique_ptr<PythonModule>> {};
// By the module's own object.
struct PythonSessions : std::map<PyObject*, std::shared_ptr<ProgramSession>> {};

hook::PythonApi g_python;
PyObject* g_shape_name = nullptr;
const OrtApiBase* g_offered_api = nullptr;
PyObject* g_watch_earlier = nullptr;
bool g_is_hooked = false;
bool g_watches_sessions = true;

struct Release {
  void operator()(PyObject* object) const { g_python.Py_DecRef(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

std::shared_ptr<ProgramSession> FindSession(PyObject* session) {
  const hook::Shared<PythonSessions> sessions;
  const auto found = sessions->find(session);
  return found == sessions->end() ? nullptr : found->second;
}

// The usual case, a dictionary of arrays. Empty for any other.
std::string ShapesOfArrays(PyObject* feed) {
  std::string shapes;
  shapes.reserve(256);
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (ssize_t position = 0; g_python.PyDict_Next(feed, &position, &key, &value) != 0;) {
    std::array<std::int64_t, 16> extents{};
    ssize_t size = 0;
    const char* name = g_python.PyUnicode_AsUTF8AndSize(key, &size);
    const Reference shape(name != nullptr ? g_python.PyObject_GetAttr(value, g_shape_name)
                                          : nullptr);
    const ssize_t rank = shape ? g_python.PyTuple_Size(shape.get()) : -1;
    if (rank < 0 || rank > std::ssize(extents)) return "";
    for (ssize_t axis = 0; axis < rank; ++axis)
      extents[axis] = g_python.PyLong_AsLongLong(g_python.PyTuple_GetItem(shape.get(), axis));
    hook::AppendShape(shapes, name, std::span(extents).first(rank));
  }
  return shapes;
}

hook::GivenInputs InputsOf(PyObject* given, PyObject* pack) {
  std::string shapes = given != nullptr ? ShapesOfArrays(given) : "";
  g_python.PyErr_Clear();
  if (given != nullptr && shapes.empty()) {
    const Reference packed(g_python.PyObject_CallFunctionObjArgs(pack, given, nullptr));
    char* bytes = nullptr;
    ssize_t size = 0;
    if (packed && g_python.PyBytes_AsStringAndSize(packed.get(), &bytes, &size) == 0)
      shapes.assign(bytes, size);
    g_python.PyErr_Clear();
  }
  return hook::DescribeInputs(shapes);
}

// It was made before the hook was there, and could not be found afterwards.
PyObject* TimeUnknownSession(PyObject* method, PyObject* arguments) {
  const hook::KnownCall call;
  if (opline_is_recording() == 0) return g_python.PyObject_CallObject(method, arguments);
  static const opline_id kModel = opline_add_model("(sessions made earlier)", "onnxruntime", "");
  static const opline_id kStep = [] {
    opline_warn(kModel,
                "an InferenceSession that was made before the recording has no layers: make it "
                "inside 'with opline.record()', or run the program under 'opline record'");
    const opline_step_info step{.size = sizeof(step), .name = "InferenceSession.run"};
    return opline_add_step(kModel, &step);
  }();
  opline_run_begin(kModel, 0, 0);
  opline_step_begin(kStep);
  PyObject* result = g_python.PyObject_CallObject(method, arguments);
  opline_step_end(kStep);
  result != nullptr ? opline_run_end(kModel) : opline_run_fail(kModel);
  return result;
}

// A wrapper in Python would add several microseconds to every run. `wrapped` holds the real method,
// the position of its inputs, and a function that packs the shapes of unusual ones.
PyObject* TimeRun(PyObject* wrapped, PyObject* arguments) {
  const auto item = g_python.PyTuple_GetItem;
  const std::shared_ptr<ProgramSession> session =
      g_python.PyTuple_Size(arguments) > 0 ? FindSession(item(arguments, 0)) : nullptr;
  if (!session) return TimeUnknownSession(item(wrapped, 0), arguments);
  const hook::GivenInputs inputs =
      InputsOf(item(arguments, g_python.PyLong_AsLongLong(item(wrapped, 1))), item(wrapped, 2));
  ProgramSession::Run run(*session, inputs);
  PyObject* result = g_python.PyObject_CallObject(item(wrapped, 0), arguments);
  run.End(result != nullptr);
  return result;
}

void HookModule(PythonModule& module) {
  g_is_hooked = true;
  const bool is_bound = g_python.Bind();
  if (is_bound) g_shape_name = g_python.PyUnicode_InternFromString("shape");
  if (!is_bound || !hook::RunPythonScript(g_python, {kPythonHookSource}, &module))
    opline_warn(0,
                "ONNX Runtime's Python module was not hooked: opline needs CPython 3.8 or later, "
                "with ctypes");
}

void* InitializeModule(hook::Next<void*()> next) {
  HookModule(*next.helper<PythonModule>());
  return next();
}

PythonModule& AddModule(const hook::Library& library) {
  return *hook::Shared<PythonModules>()->emplace_back(new PythonModule{library});
}

}  // namespace

void AttachPython(const hook::Library& library) {
  if (!hook::OffersUnhooked(library, kEntryPoint)) return;
  hook::Redirects(library).Add<InitializeModule>(kEntryPoint, &AddModule(library));
}

#define OPLINE_FOR_PYTHON extern "C" [[gnu::visibility("default")]]

// For opline's Python package, in a process that has imported the runtime already.
OPLINE_FOR_PYTHON void opline_hook_watch(bool watches) {
  g_watches_sessions = watches;
  if (!watches) return;
  for (const hook::Library& library : hook::LoadedLibraries()) {
    if (!g_is_hooked && library.FindSymbol(kEntryPoint) != nullptr) HookModule(AddModule(library));
  }
  if (g_watch_earlier == nullptr) return;
  const Reference result(g_python.PyObject_CallObject(g_watch_earlier, nullptr));
}
OPLINE_FOR_PYTHON void opline_ort_on_watch(PyObject* function) { g_watch_earlier = function; }
OPLINE_FOR_PYTHON bool opline_ort_watches_sessions() { return g_watches_sessions; }

OPLINE_FOR_PYTHON void opline_ort_warn(const char* message) { opline_warn(0, message); }

// The module exports no OrtGetApiBase, but hands the C API to any library of custom operators.
// python_hook.py registers this one, with options that no session uses.
OPLINE_FOR_PYTHON OrtStatus* RegisterCustomOps(OrtSessionOptions* /*options*/,
                                               const OrtApiBase* base) {
  g_offered_api = base;
  return nullptr;
}

// The GIL guards the module.
OPLINE_FOR_PYTHON void opline_ort_prepare(PythonModule* module, const char* version) {
  if (module->runtime) return;
  const Result<Api> api = g_offered_api != nullptr ? Api::Bind(g_offered_api) : Error{};
  module->runtime = std::make_unique<ProgramRuntime>(
      module->library, api ? std::optional(*api) : std::nullopt, version);
  module->runtime->Hook();
}

OPLINE_FOR_PYTHON SessionLoad* opline_ort_begin_load() { return new (std::nothrow) SessionLoad(); }
OPLINE_FOR_PYTHON void opline_ort_end_load(SessionLoad* load) { delete load; }

OPLINE_FOR_PYTHON void opline_ort_open(PythonModule* module, PyObject* session, SessionLoad* load,
                                       const char* path, const char* bytes, std::size_t size,
                                       bool profiles, bool parallel, int threads) try {
  auto recorded = std::make_shared<ProgramSession>(
      *module->runtime, path, std::string_view(bytes, size),
      ProgramOptions{profiles, parallel, threads}, load != nullptr ? &load->Finish() : nullptr);
  (*hook::Shared<PythonSessions>())[session].swap(recorded);
} catch (const std::bad_alloc&) {
  opline_warn(0, "a session was not recorded, for want of memory");
}
OPLINE_FOR_PYTHON void opline_ort_end_profiling(PyObject* session) {
  if (const auto recorded = FindSession(session)) recorded->NoteEndOfProfiling();
}
OPLINE_FOR_PYTHON void opline_ort_close(PyObject* session) {
  // It is destroyed outside the lock.
  const auto entry = hook::Shared<PythonSessions>()->extract(session);
}

OPLINE_FOR_PYTHON PyObject* opline_ort_timed_method(PyObject* wrapped) {
  static constinit hook::PyMethod method{"run", TimeRun};
  const Reference function(g_python.PyCFunction_NewEx(&method, wrapped, nullptr));
  return g_python.PyInstanceMethod_New(function.get());
}

struct AsyncRun {
  std::shared_ptr<ProgramSession> session;
  hook::GivenInputs inputs;
};

// Null if the session is not recorded.
OPLINE_FOR_PYTHON AsyncRun* opline_ort_begin_async_run(PyObject* session, const char* shapes,
                                                       std::size_t size) {
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  if (!recorded) return nullptr;
  auto* run = new AsyncRun{recorded, hook::DescribeInputs({shapes, size})};
  recorded->SubmitAsyncRun(run->inputs);
  return run;
}
OPLINE_FOR_PYTHON void opline_ort_end_async_run(AsyncRun* given, bool succeeded) {
  if (const std::unique_ptr<AsyncRun> run{given}) run->session->EndAsyncRun(run->inputs, succeeded);
}

}  // namespace opline::onnxruntime
