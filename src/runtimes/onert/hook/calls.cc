#include "runtimes/onert/hook/calls.h"

#include <memory>
#include <unordered_map>

#include "kit/hook/input_shapes.h"
#include "kit/hook/redirect.h"
#include "kit/hook/stray_steps.h"
#include "kit/hook/symbols.h"
#include "runtimes/onert/abi/api.h"
#include "runtimes/onert/hook/observer.h"

namespace opline::onert {
namespace {

using hook::Next;
using hook::Word;

struct Functions {
  QueryInfo* query_info = nullptr;
  CountTensors* count_inputs = nullptr;
  DescribeTensor* describe_input = nullptr;
};
constinit Functions g_functions;

Core& TheCore() {
  static Core* const kCore = new Core();  // The host's threads may outlive static destructors.
  return *kCore;
}

struct Sessions {
  std::unordered_map<const void*, std::shared_ptr<Session>> by_handle;
  // Those of asynchronous runs, by their Execution, until its thread starts.
  std::unordered_map<const void*, std::shared_ptr<Session>> handed_over;
};

std::shared_ptr<Session> SessionOf(const void* handle) {
  const hook::Shared<Sessions> sessions;
  const auto found = sessions->by_handle.find(handle);
  return found != sessions->by_handle.end() ? found->second : nullptr;
}

// The earlier one is destroyed outside the lock.
std::shared_ptr<Session> Replace(const void* handle, std::shared_ptr<Session> session) {
  const hook::Shared<Sessions> sessions;
  std::swap(sessions->by_handle[handle], session);
  if (!sessions->by_handle[handle]) sessions->by_handle.erase(handle);
  return session;
}

// ---- Loading ----

// The files that have been read within this thread's call of the C API.
constinit thread_local std::vector<hook::ModelLayers>* g_loaded = nullptr;

// Stands for a std::unique_ptr, which is returned through a hidden pointer.
struct OwnedModel {
  ~OwnedModel() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
  void* model;
};

OwnedModel ReadFile(Next<OwnedModel(const std::string*)> next, const std::string* path) {
  const OwnedModel model = next(path);
  if (g_loaded != nullptr) g_loaded->push_back(hook::ModelLayers::OfFile(*path));
  return model;
}

OwnedModel ReadBuffer(Next<OwnedModel(const char*, std::size_t)> next, const char* bytes,
                      std::size_t size) {
  const OwnedModel model = next(bytes, size);
  if (g_loaded != nullptr) g_loaded->push_back(hook::ModelLayers::OfBytes({bytes, size}));
  return model;
}

// Quantizing and compiling load the model that they make, so any call may replace a session's.
int WatchLoads(Word handle, bool must_load, const auto& call) {
  std::vector<hook::ModelLayers> files;
  const hook::Assigned watching(g_loaded, &files);
  const int status = call();
  if (!files.empty() || (must_load && status == kSuccess)) {
    Replace(handle,
            std::make_shared<Session>(TheCore(), files, VersionOf(g_functions.query_info, handle)));
  }
  return status;
}

using Call = Next<int(Word, Word, Word)>;

int Load(Call next, Word handle, Word a, Word b) {
  return WatchLoads(handle, true, [&] { return next(handle, a, b); });
}

int Close(Call next, Word handle, Word a, Word b) {
  Replace(handle, nullptr);
  return next(handle, a, b);
}

int ChangeInputs(Call next, Word handle, Word a, Word b) {
  if (const std::shared_ptr<Session> session = SessionOf(handle)) session->inputs = 0;
  return next(handle, a, b);
}

// ---- Runs ----

void ReadInputs(Word handle, Session& session) {
  std::uint32_t count = 0;
  if (session.inputs != 0 || g_functions.count_inputs(handle, &count) != kSuccess) return;
  std::string shapes;
  for (std::uint32_t i = 0; i < count; ++i) {
    TensorInfo info;
    if (g_functions.describe_input(handle, i, &info) != kSuccess) return;
    const std::vector<std::int64_t> extents(info.shape().begin(), info.shape().end());
    hook::AppendShape(shapes, session.NameOfInput(i), extents);
  }
  session.inputs = hook::DescribeFixedInputs(shapes);
}

// A run on this thread.
class [[nodiscard]] SessionRun {
 public:
  explicit SessionRun(Session& session, Pass pass = Pass::kInference, opline_id phase = 0)
      : running_(g_running, &session), run_(session.model(), phase, session.TakeFirstRun(pass)) {
    opline_run_inputs(session.inputs);
  }

  void Succeed() { run_.succeeded = true; }

 private:
  hook::Assigned<Session*> running_;
  hook::Run run_;
};

int Infer(Call next, Word handle, Word a, Word b) {
  const hook::KnownCall call;
  const std::shared_ptr<Session> session = opline_is_recording() != 0 ? SessionOf(handle) : nullptr;
  if (!session) return next(handle, a, b);
  ReadInputs(handle, *session);
  SessionRun run(*session);
  const int status = next(handle, a, b);
  if (status == kSuccess) run.Succeed();
  return status;
}

// The session of a call whose runs begin further down.
constinit thread_local const std::shared_ptr<Session>* g_calling = nullptr;

int Delegate(Call next, Word handle, Word a, Word b) {
  const hook::KnownCall call;
  const std::shared_ptr<Session> session = SessionOf(handle);
  if (session) ReadInputs(handle, *session);
  const hook::Assigned calling(g_calling, session ? &session : nullptr);
  return next(handle, a, b);
}

void StartThread(Next<void(Word)> next, Word execution) {
  if (g_calling != nullptr) hook::Shared<Sessions>()->handed_over[execution] = *g_calling;
  next(execution);
}

void Execute(Next<void(Word)> next, Word execution) {
  if (g_running != nullptr || g_calling != nullptr) return next(execution);
  const auto handed = hook::Shared<Sessions>()->handed_over.extract(execution);
  if (!handed) return next(execution);
  const hook::KnownCall call;
  if (opline_is_recording() == 0) return next(execution);
  SessionRun run(*handed.mapped());
  next(execution);
  run.Succeed();
}

// ---- Steps ----

using Walk = Next<void(Word, Word, Word)>;

template <Pass kPass, Order kOrder>
void Observe(Walk next, Word executor, Word observee, Word more) {
  Session* session = g_running;
  if (session == nullptr)
    hook::WarnOfStrayStep(
        "ONE ran operations outside the calls that opline knows, and they are not recorded");
  if (session != nullptr && !Observer::CanJoin(observee))
    session->GiveUpSteps("its observers are not in a list");
  Executor* steps = session != nullptr ? session->ExecutorAt(executor, kPass) : nullptr;
  if (steps == nullptr) return next(executor, observee, more);
  Observer observer(observee, *steps, kPass, kOrder);
  next(executor, observee, more);
  // As 1.30 does for a package of several models.
  if (!observer.was_told()) session->GiveUpSteps("it does not trace this model");
}

// On a worker, it is called by an If or a While, which only waits while others run its subgraph.
void ObserveInParallel(Walk next, Word executor, Word observee, Word more) {
  static const opline_id kWait = opline_name("subgraph");
  const bool waits = g_is_worker;
  if (waits) opline_wait_begin(kWait);
  Observe<Pass::kInference, Order::kOnOtherThreads>(next, executor, observee, more);
  if (waits) opline_wait_end(kWait);
}

template <Pass kPass>
void Train(Walk next, Word executor, Word observee, Word more) {
  if (g_calling == nullptr || opline_is_recording() == 0) return next(executor, observee, more);
  static const opline_id kPhase =
      opline_name(kPass == Pass::kForward ? kForwardPhase : kBackwardPhase);
  SessionRun run(**g_calling, kPass, kPhase);
  Observe<kPass, Order::kOneAfterAnother>(next, executor, observee, more);
  run.Succeed();
}

void AttachToCore(const hook::Library& library) {
  TheCore() = Core::In(library);
  hook::Redirects redirects(library);
  redirects.Add<Execute>(kExecute);
  redirects.Add<StartThread>("_ZN5onert4exec9Execution12startExecuteEv");
  const std::string text = "ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
  redirects.Add<ReadFile>("_ZN5onert6loader15loadTFLiteModel" + text);
  redirects.Add<ReadFile>("_ZN5onert6loader15loadCircleModel" + text);
  redirects.Add<ReadBuffer>("_ZN5onert6loader15loadCircleModelEPhm");
  if (!TheCore().problem.empty()) return;
  const std::string walk = "11executeImplERKNS0_17ExecutionObserveeE";
  redirects.Add<Observe<Pass::kInference, Order::kOneAfterAnother>>(
      "_ZN5onert4exec14LinearExecutor" + walk);
  redirects.Add<Observe<Pass::kInference, Order::kScheduled>>("_ZN5onert4exec16DataflowExecutor" +
                                                              walk);
  redirects.Add<ObserveInParallel>("_ZN5onert4exec16ParallelExecutor" + walk);
  redirects.Add<Train<Pass::kForward>>(
      "_ZN5onert4exec5train17TrainableExecutor11forwardImplERKNS0_17ExecutionObserveeEb");
  redirects.Add<Train<Pass::kBackward>>(
      "_ZN5onert4exec5train17TrainableExecutor12backwardImplERKNS0_17ExecutionObserveeEj");
}

int Remake(Call next, Word handle, Word a, Word b) {
  return WatchLoads(handle, false, [&] { return next(handle, a, b); });
}

int InferAndRemake(Call next, Word handle, Word a, Word b) {
  return WatchLoads(handle, false, [&] { return Infer(next, handle, a, b); });
}

void AttachToApi(const hook::Library& library) {
  hook::Symbols symbols(library);
  symbols.Try("nnfw_query_info_u32", g_functions.query_info);
  symbols.Need("nnfw_input_size", g_functions.count_inputs);
  symbols.Need("nnfw_input_tensorinfo", g_functions.describe_input);
  if (!symbols.problem().empty())
    return hook::WarnOfUnknownVersion(0, "ONE", "", symbols.problem(), "it is not recorded");
  hook::Redirects redirects(library);
  redirects.Add<Load>("nnfw_load_model_from_file");
  redirects.Add<Load>("_Z28nnfw_load_circle_from_bufferP12nnfw_sessionPhm");
  redirects.Add<Remake>("nnfw_quantize");
  redirects.Add<Remake>("nnfw_codegen");
  redirects.Add<Close>("nnfw_close_session");
  for (const char* name : {"nnfw_set_input_tensorinfo", "nnfw_set_signature_run"})
    redirects.Add<ChangeInputs>(name);
  redirects.Add<Infer>("nnfw_run");
  redirects.Add<InferAndRemake>("nnfw_run_with_auto_compilation");
  redirects.Add<Delegate>("nnfw_run_async");
  redirects.Add<Delegate>("nnfw_train");
}

}  // namespace

void AttachToOne(const hook::Library& library) {
  if (hook::OffersUnhooked(library, kExecute)) AttachToCore(library);
  if (hook::OffersUnhooked(library, "nnfw_load_model_from_file")) AttachToApi(library);
}

opline_id ModelOfSession(const void* handle) {
  const std::shared_ptr<Session> session = SessionOf(handle);
  return session ? session->model() : 0;
}

}  // namespace opline::onert
