// When Python imports torch, torch_hook.py is run. It names modules, and calls the functions at
// the end of this file. What happens in every call of a module stays in C++.
#include <map>

#include "kit/hook/lock.h"
#include "kit/hook/module.h"
#include "kit/hook/python_script.h"
#include "kit/hook/redirect.h"
#include "kit/hook/run.h"
#include "kit/hook/symbols.h"
#include "runtimes/pytorch/hook/allocator.h"
#include "runtimes/pytorch/hook/aoti_packages_source.h"
#include "runtimes/pytorch/hook/arguments.h"
#include "runtimes/pytorch/hook/compiled_graphs_source.h"
#include "runtimes/pytorch/hook/exported_graphs_source.h"
#include "runtimes/pytorch/hook/module_tree_source.h"
#include "runtimes/pytorch/hook/native_kernels.h"
#include "runtimes/pytorch/hook/recorder.h"
#include "runtimes/pytorch/hook/torch_hook_source.h"

namespace opline::pytorch {
namespace {

using hook::PyObject;
using Vectorcall = PyObject*(PyObject* function, PyObject* const* values, std::size_t count,
                             PyObject* keywords);

// What torch_hook.py hands over, as a tuple in this order.
struct Script {
  PyObject* find_model;
  PyObject* find_callee;
  PyObject* set_frame_evaluator;  // Dynamo's.
  PyObject* exception;
  PyObject* yes;
  PyObject* training;
  ArgumentTypes types;
};

struct Models : std::map<const void*, std::shared_ptr<WatchedModel>> {};

hook::PythonApi g_python;
Script g_script{};
bool g_sees_operators = false;

std::shared_ptr<WatchedModel> ModelKnownBy(const void* key) {
  const hook::Shared<Models> models;
  const auto found = models->find(key);
  return found != models->end() ? found->second : nullptr;
}

// Inside torch.compile, Dynamo would take our own Python code for the program's and compile it.
class OutsideDynamo {
 public:
  OutsideDynamo() : evaluator_(Set(g_script.types.none)) {}
  OutsideDynamo(const OutsideDynamo&) = delete;
  ~OutsideDynamo() {
    PyObject *type = nullptr, *error = nullptr, *traceback = nullptr;
    g_python.PyErr_Fetch(&type, &error, &traceback);
    if (evaluator_ != nullptr) g_python.Py_DecRef(Set(evaluator_));
    g_python.Py_DecRef(evaluator_);
    g_python.PyErr_Restore(type, error, traceback);
  }

 private:
  static PyObject* Set(PyObject* evaluator) {
    PyObject* before =
        g_python.PyObject_CallFunctionObjArgs(g_script.set_frame_evaluator, evaluator, nullptr);
    if (before == nullptr) g_python.PyErr_Clear();
    return before;
  }

  PyObject* evaluator_;
};

// The address that a function of the script returns. Empty if the program was interrupted
// meanwhile: that exception is the program's, and stays set.
std::optional<void*> Ask(PyObject* function, const void* model, const void* caller,
                         PyObject* module) {
  const OutsideDynamo outside;
  PyObject* arguments =
      g_python.Py_BuildValue("(KKO)", reinterpret_cast<unsigned long long>(model),
                             reinterpret_cast<unsigned long long>(caller), module);
  PyObject* answer =
      arguments != nullptr ? g_python.PyObject_CallObject(function, arguments) : nullptr;
  void* address = answer != nullptr ? g_python.PyLong_AsVoidPtr(answer) : nullptr;
  g_python.Py_DecRef(arguments);
  g_python.Py_DecRef(answer);
  if (answer == nullptr && g_python.PyErr_ExceptionMatches(g_script.exception) == 0)
    return std::nullopt;
  g_python.PyErr_Clear();
  return address;
}

bool IsTraining(PyObject* module) {
  if (g_core.wants_gradients == nullptr || !g_core.wants_gradients()) return false;
  const OutsideDynamo outside;
  PyObject* training = g_python.PyObject_GetAttr(module, g_script.training);
  g_python.PyErr_Clear();
  g_python.Py_DecRef(training);
  return training == g_script.yes;
}

PyObject* CallInRun(Recorder& recorder, PyObject* self, const auto& call) {
  if (!recorder.EnterKnownCallee(self)) {
    WatchedModel& watched = *recorder.watched();
    const std::optional<void*> found =
        Ask(g_script.find_callee, watched.key, recorder.module(), self);
    if (!found) return nullptr;
    // One that is not in the model's tree is part of its caller.
    if (*found == nullptr) return call();
    recorder.DoubtPlan();
    watched.model.AddCallee(recorder.module(), self, *static_cast<Module*>(*found));
    recorder.EnterModule(*static_cast<Module*>(*found));
  }
  PyObject* result = call();
  recorder.LeaveModule();
  return result;
}

// It takes the place of the C entry point of `Module.__call__`. The function and its code stay as
// they were, so torch.compile sees no change, and tracebacks gain no frame.
PyObject* CallModule(hook::Next<Vectorcall> next, PyObject* function, PyObject* const* values,
                     std::size_t count, PyObject* keywords) {
  const PythonCall given{values, count, keywords};
  const auto call = [&] { return next(function, values, count, keywords); };
  Recorder* known = g_thread.recorder;
  const bool is_in_run = known != nullptr && known->watched() != nullptr;
  if (given.positional() == 0 || (!is_in_run && opline_is_recording() == 0)) return call();
  Recorder& recorder = known != nullptr ? *known : Recorder::OfThisThread();
  if (recorder.IsTracing()) return call();
  if (is_in_run) return CallInRun(recorder, values[0], call);
  if (recorder.is_in_backward_pass()) return call();

  std::shared_ptr<WatchedModel> watched = ModelKnownBy(values[0]);
  if (!watched) {
    const std::optional<void*> key = Ask(g_script.find_model, nullptr, nullptr, values[0]);
    if (!key) return nullptr;
    if (watched = ModelKnownBy(*key); !watched) return call();
  }
  const bool is_graph = watched->is_graph;
  Arguments arguments = g_sees_operators
                            ? ReadArguments(g_python, g_script.types, watched->model, given)
                            : Arguments{.is_opaque = true};
  if (is_graph) arguments.shapes.clear();  // Its weights are among them.
  Module& root = *watched->root;
  recorder.BeginRun(std::move(watched), arguments, IsTraining(values[0]));
  recorder.EnterModule(root);
  PyObject* result = is_graph ? CallInRun(recorder, values[0], call) : call();
  recorder.LeaveModule();
  recorder.EndRun(result != nullptr);
  return result;
}

// `wrapped` holds a compiled kernel and its name.
PyObject* CallKernel(PyObject* wrapped, PyObject* arguments, PyObject* keywords) {
  ssize_t size = 0;
  const TimedKernel timed(
      g_python.PyUnicode_AsUTF8AndSize(g_python.PyTuple_GetItem(wrapped, 1), &size));
  return g_python.PyObject_Call(g_python.PyTuple_GetItem(wrapped, 0), arguments, keywords);
}

void RunScripts() {
  static constinit bool have_run = false;
  if (std::exchange(have_run, true)) return;
  if (!g_python.Bind() ||
      !hook::RunPythonScript(g_python,
                             {kModuleTreeSource, kCompiledGraphsSource, kAotiPackagesSource,
                              kExportedGraphsSource, kTorchHookSource},
                             nullptr))
    opline_warn(0, "PyTorch was not hooked: opline needs CPython 3.8 or later, with ctypes");
}

void* InitializeModule(hook::Next<void*()> next) {
  RunScripts();
  return next();
}

}  // namespace

#define OPLINE_FOR_PYTHON extern "C" [[gnu::visibility("default")]]

// For opline's Python package, in a process that has imported torch already.
OPLINE_FOR_PYTHON void opline_hook_watch(bool /*watches*/) { RunScripts(); }

OPLINE_FOR_PYTHON void opline_torch_warn(const char* message) { opline_warn(0, message); }

OPLINE_FOR_PYTHON void opline_torch_check(const char* version, PyObject* x, const void* tensor,
                                          const void* storage, PyObject* run_operators) {
  std::string problem = Recorder::ListenToOperators();
  if (problem.empty()) {
    BeginCheck(x, tensor, storage);
    g_python.Py_DecRef(g_python.PyObject_CallObject(run_operators, nullptr));
    problem = EndCheck();
  }
  g_sees_operators = problem.empty();
  if (!g_sees_operators)
    hook::WarnOfUnknownVersion(0, "PyTorch", version, problem, "only its modules are timed");
}

OPLINE_FOR_PYTHON void opline_torch_start(PyObject* script) {
  const auto item = [&](ssize_t i) { return g_python.PyTuple_GetItem(script, i); };
  g_script = {item(0), item(1), item(2), item(3), item(4), item(5), {item(6), item(7), item(8)}};
}

// `function` is a Python function whose first argument is a module or a compiled graph.
OPLINE_FOR_PYTHON void opline_torch_watch_calls(PyObject* function) {
  // The place of tp_vectorcall_offset among the words of a type.
  constexpr std::size_t kOffsetOfEntry = 7;
  PyObject* type = g_python.PyObject_Type(function);
  if (type != dlsym(RTLD_DEFAULT, "PyFunction_Type")) return g_python.Py_DecRef(type);
  void*& entry = *reinterpret_cast<void**>(reinterpret_cast<char*>(function) +
                                           reinterpret_cast<const ssize_t*>(type)[kOffsetOfEntry]);
  g_python.Py_DecRef(type);
  void* wrapper = hook::Wrap<CallModule, 3>(entry);
  // From 3.12 on, the interpreter's caches must hear of it.
  const auto set =
      reinterpret_cast<void (*)(PyObject*, void*)>(dlsym(RTLD_DEFAULT, "PyFunction_SetVectorcall"));
  dlerror();
  if (wrapper != nullptr && set != nullptr) set(function, wrapper);
  if (wrapper != nullptr && set == nullptr) entry = wrapper;
}

// `parameters` are the names of those of `forward`, with commas between.
OPLINE_FOR_PYTHON WatchedModel* opline_torch_add_model(const void* key, const char* name,
                                                       const char* class_name, const char* version,
                                                       const char* source, const char* parameters,
                                                       bool is_graph) {
  std::vector<std::string> names;
  for (const std::string_view one : Split(parameters, ",")) {
    if (!one.empty()) names.emplace_back(one);
  }
  auto watched = std::make_shared<WatchedModel>(name, version, std::move(names), g_sees_operators);
  watched->key = key;
  watched->is_graph = is_graph;
  watched->root = &watched->model.AddModule("", class_name, source);
  WatchedModel* added = watched.get();
  (*hook::Shared<Models>())[key].swap(watched);
  return added;
}

OPLINE_FOR_PYTHON Module* opline_torch_root_of(WatchedModel* watched) { return watched->root; }

OPLINE_FOR_PYTHON void opline_torch_remove_model(const void* key, PyObject* /*reference*/) {
  // It is destroyed outside the lock.
  const auto entry = hook::Shared<Models>()->extract(key);
}

OPLINE_FOR_PYTHON void opline_torch_forget_callees(const void* key, PyObject* /*reference*/) {
  const auto watched = ModelKnownBy(key);
  if (!watched) return;
  watched->model.ForgetCallees();
  watched->plans.Doubt();
}

OPLINE_FOR_PYTHON void opline_torch_add_weight(WatchedModel* watched, PyObject* tensor,
                                               const char* name) {
  if (g_sees_operators) watched->model.AddWeight(TensorIn(tensor), name);
}

OPLINE_FOR_PYTHON Module* opline_torch_add_module(WatchedModel* watched, const char* path,
                                                  const char* class_name, const char* source) {
  return &watched->model.AddModule(path, class_name, source);
}

OPLINE_FOR_PYTHON const char* opline_torch_path_of(const Module* module) {
  return module->path.c_str();
}

OPLINE_FOR_PYTHON Module* opline_torch_add_graph(WatchedModel* watched, const Module* caller,
                                                 bool is_compiled) {
  return &watched->model.AddGraph(*caller, is_compiled);
}

OPLINE_FOR_PYTHON void opline_torch_declare_operator(WatchedModel* watched, Module* graph,
                                                     const char* type, const Module* owner) {
  watched->model.DeclareOperator(*graph, type, *owner);
}

OPLINE_FOR_PYTHON opline_id opline_torch_add_layer(WatchedModel* watched, const char* path,
                                                   const char* class_name, const char* source,
                                                   const char* type) {
  return watched->model.AddLayer({path, class_name, source}, type);
}

OPLINE_FOR_PYTHON void opline_torch_declare_site(WatchedModel* watched, Module* graph,
                                                 const char* type, const opline_id* layers,
                                                 std::size_t count, bool is_inserted) {
  watched->model.DeclareSite(*graph, type, {layers, count}, is_inserted);
}

OPLINE_FOR_PYTHON bool opline_torch_time_native_kernel(const char* library, const char* name,
                                                       std::size_t arguments) {
  return TimeNativeKernel(library, name, arguments);
}

// For the runner, which knows which runs are warm-up.
OPLINE_FOR_PYTHON std::uint32_t* opline_torch_run_flags() { return &hook::Run::flags; }

OPLINE_FOR_PYTHON PyObject* opline_torch_timed_kernel(PyObject* wrapped) {
  static constinit hook::PyMethodWithKeywords method{"kernel", CallKernel};
  return g_python.PyCFunction_NewEx(&method, wrapped, nullptr);
}

}  // namespace opline::pytorch

void opline::hook::Attach(const Library& library) {
  pytorch::AttachToCore(library);
  pytorch::AttachToAllocator(library);
  // The module torch._C only calls this, and many packages have a module of that name.
  if (library.FindSymbol("THPVariableClass") != nullptr && OffersUnhooked(library, "initModule"))
    Redirects(library).Add<pytorch::InitializeModule, 1>("initModule");
}
