// When Python imports the runtime's module, python_hook.py is run. It wraps InferenceSession, and
// calls the functions at the end of this file. Nothing is added to Python's path or start-up.
#include <map>
#include <memory>

#include "hooks/loader/lock.h"
#include "hooks/loader/redirect.h"
#include "hooks/onnxruntime/attach.h"
#include "hooks/onnxruntime/input_shapes.h"
#include "hooks/onnxruntime/program_session.h"
#include "hooks/onnxruntime/python_api.h"
#include "hooks/onnxruntime/python_hook_source.h"

namespace opline::ort {
namespace {

constexpr const char* kEntryPoint = "PyInit_onnxruntime_pybind11_state";

struct Runtimes : std::vector<std::unique_ptr<Runtime>> {};
// By the module's own object.
struct Sessions : std::map<PyObject*, std::shared_ptr<ProgramSession>> {};

PythonApi g_python;
PyObject* g_shape_name = nullptr;
bool g_is_hooked = false;
bool g_watches_sessions = true;

struct Release {
  void operator()(PyObject* object) const { g_python.Py_DecRef(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

std::shared_ptr<ProgramSession> FindSession(PyObject* session) {
  const hooks::Shared<Sessions> sessions;
  const auto found = sessions->find(session);
  return found == sessions->end() ? nullptr : found->second;
}

// Only a call that waits lets go of the GIL: getting that back can take milliseconds.
ProgramSession::Turn TakeTurn(ProgramSession& session, bool is_async) {
  if (const auto turn = session.TakeTurn(is_async, false)) return *turn;
  void* thread = g_python.PyEval_SaveThread();
  const ProgramSession::Turn turn = *session.TakeTurn(is_async);
  g_python.PyEval_RestoreThread(thread);
  return turn;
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
    AppendShape(shapes, name, std::span(extents).first(rank));
  }
  return shapes;
}

opline_id InputsOf(PyObject* given, PyObject* describe) {
  const std::string shapes = given != nullptr ? ShapesOfArrays(given) : "";
  g_python.PyErr_Clear();
  if (given == nullptr || !shapes.empty()) return InputsId(shapes);
  const Reference id(g_python.PyObject_CallFunctionObjArgs(describe, given, nullptr));
  if (id) return static_cast<opline_id>(g_python.PyLong_AsLongLong(id.get()));
  g_python.PyErr_Clear();
  return InputsId("");
}

// It was made before the hook was there, so its graph and its steps are out of reach.
PyObject* TimeUnknownSession(PyObject* method, PyObject* arguments) {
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
// the position of its inputs, and a function that describes unusual ones.
PyObject* TimeRun(PyObject* wrapped, PyObject* arguments) {
  const auto item = g_python.PyTuple_GetItem;
  const std::shared_ptr<ProgramSession> session =
      g_python.PyTuple_Size(arguments) > 0 ? FindSession(item(arguments, 0)) : nullptr;
  if (!session) return TimeUnknownSession(item(wrapped, 0), arguments);
  const opline_id inputs =
      InputsOf(item(arguments, g_python.PyLong_AsLongLong(item(wrapped, 1))), item(wrapped, 2));
  ProgramSession::Run run(*session, TakeTurn(*session, false), inputs);
  PyObject* result = g_python.PyObject_CallObject(item(wrapped, 0), arguments);
  // Ending a run may call Python, which must not find an exception pending.
  std::array<PyObject*, 3> error{};
  if (result == nullptr) g_python.PyErr_Fetch(&error[0], &error[1], &error[2]);
  run.End(result != nullptr);
  if (result == nullptr) g_python.PyErr_Restore(error[0], error[1], error[2]);
  return result;
}

// What it makes lives as long as the interpreter.
bool RunHookSource(Runtime& runtime) {
  constexpr int kFileInput = 257;
  if (!g_python.Bind()) return false;
  g_shape_name = g_python.PyUnicode_InternFromString("shape");
  PyObject* code = g_python.Py_CompileString(kPythonHookSource, "<opline>", kFileInput);
  PyObject* names =
      code == nullptr ? nullptr
                      : g_python.Py_BuildValue(
                            "{sOsssysK}", "__builtins__", g_python.PyEval_GetBuiltins(), "__name__",
                            "opline_hook", "HOOKS_PATH", hooks::Library::At(&kEntryPoint)->path(),
                            "RUNTIME", reinterpret_cast<unsigned long long>(&runtime));
  if (names != nullptr && g_python.PyEval_EvalCode(code, names, names) != nullptr) return true;
  g_python.PyErr_Clear();
  return false;
}

void HookModule(Runtime& runtime) {
  g_is_hooked = true;
  if (!RunHookSource(runtime))
    opline_warn(0,
                "ONNX Runtime's Python module was not hooked: opline needs CPython 3.8 or later, "
                "with ctypes");
}

void* InitializeModule(hooks::Next<void*()> next) {
  HookModule(*next.helper<Runtime>());
  return next();
}

Runtime& AddRuntime(const hooks::Library& library) {
  return *hooks::Shared<Runtimes>()->emplace_back(std::make_unique<Runtime>(library));
}

}  // namespace

void AttachPython(const hooks::Library& library) {
  if (!hooks::OffersUnhooked(library, kEntryPoint)) return;
  hooks::Redirects(library).Add<InitializeModule>(kEntryPoint, &AddRuntime(library));
}

#define OPLINE_FOR_PYTHON extern "C" [[gnu::visibility("default")]]

// For opline's Python package, in a process that has imported the runtime already.
OPLINE_FOR_PYTHON void opline_ort_watch_sessions(bool watches) {
  g_watches_sessions = watches;
  std::optional<hooks::Library> module;
  hooks::ForEachLoaded([&](const dl_phdr_info& info) {
    if (hooks::OffersUnhooked(hooks::Library(info), kEntryPoint)) module.emplace(info);
  });
  if (watches && module && !g_is_hooked) HookModule(AddRuntime(*module));
}
OPLINE_FOR_PYTHON bool opline_ort_watches_sessions() { return g_watches_sessions; }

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

// `end_profiling` takes the session and returns the name of the file, as bytes. It is never freed.
OPLINE_FOR_PYTHON void opline_ort_open(SessionLoad* load, PyObject* session,
                                       PyObject* end_profiling) {
  auto recorded = std::make_shared<ProgramSession>(*load, [=] {
    const Reference path(g_python.PyObject_CallFunctionObjArgs(end_profiling, session, nullptr));
    if (!path) g_python.PyErr_Clear();
    return std::string(path ? g_python.PyBytes_AsString(path.get()) : "");
  });
  (*hooks::Shared<Sessions>())[session] = std::move(recorded);
}
OPLINE_FOR_PYTHON void opline_ort_read_profile(PyObject* session, const char* path) {
  if (const auto recorded = FindSession(session)) recorded->ReadProgramsProfile(path);
}
OPLINE_FOR_PYTHON void opline_ort_close(PyObject* session) {
  const auto entry = hooks::Shared<Sessions>()->extract(session);
  if (entry) entry.mapped()->Close();
}

OPLINE_FOR_PYTHON opline_id opline_ort_inputs(const char* shapes, std::size_t size) {
  return InputsId({shapes, size});
}

OPLINE_FOR_PYTHON PyObject* opline_ort_timed_method(PyObject* wrapped) {
  static constinit PyMethod method{"run", TimeRun};
  const Reference function(g_python.PyCFunction_NewEx(&method, wrapped, nullptr));
  return g_python.PyInstanceMethod_New(function.get());
}

struct AsyncRun {
  std::shared_ptr<ProgramSession> session;
  ProgramSession::Turn turn;
};

// Null if the session is not recorded.
OPLINE_FOR_PYTHON AsyncRun* opline_ort_begin_async_run(PyObject* session) {
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  return recorded ? new AsyncRun{recorded, TakeTurn(*recorded, true)} : nullptr;
}
OPLINE_FOR_PYTHON void opline_ort_end_async_run(AsyncRun* given, opline_id inputs, bool succeeded) {
  const std::unique_ptr<AsyncRun> run(given);
  if (run) run->session->EndAsyncRun(run->turn, inputs, succeeded);
}

}  // namespace opline::ort
