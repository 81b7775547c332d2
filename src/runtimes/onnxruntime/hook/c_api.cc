// Every caller reaches the library through its one table of functions, so we change that table.
#include <algorithm>
#include <map>
#include <memory>

#include "kit/hook/input_shapes.h"
#include "kit/hook/lock.h"
#include "kit/hook/wrap.h"
#include "runtimes/onnxruntime/abi/api.h"
#include "runtimes/onnxruntime/hook/attach.h"
#include "runtimes/onnxruntime/hook/program_session.h"

namespace opline::onnxruntime {
namespace {

using hook::Next;

struct Objects {
  std::vector<std::unique_ptr<ProgramRuntime>> libraries;  // The helpers of the wrappers.
  std::map<const OrtSessionOptions*, ProgramOptions> options;
  std::map<const OrtSession*, std::shared_ptr<ProgramSession>> sessions;
  std::map<const OrtIoBinding*, std::map<std::string, std::string>> bound_shapes;
};
using Known = hook::Shared<Objects>;

template <typename Signature>
const Api& ApiOf(Next<Signature> next) {
  return next.template helper<ProgramRuntime>()->api();
}

std::shared_ptr<ProgramSession> FindSession(const OrtSession* session) {
  const Known known;
  const auto found = known->sessions.find(session);
  return found == known->sessions.end() ? nullptr : found->second;
}

ProgramOptions FindOptions(const OrtSessionOptions* options) {
  const Known known;
  const auto found = known->options.find(options);
  return found == known->options.end() ? ProgramOptions() : found->second;
}

// ---- Options, which the C interface cannot read back. ----

template <auto kNote, typename... Values>
OrtStatus* SetOption(Next<OrtStatus*(OrtSessionOptions*, Values...)> next,
                     OrtSessionOptions* options, Values... values) {
  OrtStatus* status = next(options, values...);
  if (status == nullptr) kNote(Known()->options[options], values...);
  return status;
}

void NoteProfiling(ProgramOptions& options, const char* /*prefix*/) { options.profiles = true; }
void NoteNoProfiling(ProgramOptions& options) { options.profiles = false; }
void NoteMode(ProgramOptions& options, int mode) { options.parallel = mode != 0; }
void NoteThreads(ProgramOptions& options, int threads) { options.threads = threads; }

OrtStatus* CloneOptions(Next<OrtStatus*(const OrtSessionOptions*, OrtSessionOptions**)> next,
                        const OrtSessionOptions* options, OrtSessionOptions** copy) {
  OrtStatus* status = next(options, copy);
  const ProgramOptions noted = FindOptions(options);
  if (status == nullptr) Known()->options[*copy] = noted;
  return status;
}

void ReleaseOptions(Next<void(OrtSessionOptions*)> next, OrtSessionOptions* options) {
  Known()->options.erase(options);
  next(options);
}

// ---- Sessions. ----

OrtStatus* CreateSession(ProgramRuntime& runtime, const char* path, std::string_view bytes,
                         const OrtSessionOptions* options, OrtSession** session,
                         const auto& create) {
  runtime.Hook();
  SessionLoad load;
  if (OrtStatus* status = create()) return status;
  try {
    auto recorded = std::make_shared<ProgramSession>(runtime, path != nullptr ? path : "", bytes,
                                                     FindOptions(options), &load.Finish());
    Known()->sessions[*session].swap(recorded);
  } catch (const std::bad_alloc&) {
    opline_warn(0, "a session was not recorded, for want of memory");
  }
  return nullptr;
}

// The last of `rest` receives the session.
template <typename... Rest>
OrtStatus* CreateFromFile(
    Next<OrtStatus*(const OrtEnv*, const char*, const OrtSessionOptions*, Rest...)> next,
    const OrtEnv* environment, const char* path, const OrtSessionOptions* options, Rest... rest) {
  return CreateSession(*next.template helper<ProgramRuntime>(), path, {}, options,
                       std::get<OrtSession**>(std::tuple(rest...)),
                       [&] { return next(environment, path, options, rest...); });
}

template <typename... Rest>
OrtStatus* CreateFromBytes(
    Next<OrtStatus*(const OrtEnv*, const void*, size_t, const OrtSessionOptions*, Rest...)> next,
    const OrtEnv* environment, const void* bytes, size_t size, const OrtSessionOptions* options,
    Rest... rest) {
  return CreateSession(*next.template helper<ProgramRuntime>(), nullptr,
                       {static_cast<const char*>(bytes), size}, options,
                       std::get<OrtSession**>(std::tuple(rest...)),
                       [&] { return next(environment, bytes, size, options, rest...); });
}

void ReleaseSession(Next<void(OrtSession*)> next, OrtSession* session) {
  // It is destroyed outside the lock, and before another session can take these addresses.
  auto entry = Known()->sessions.extract(session);
  entry = {};
  next(session);
}

OrtStatus* EndProfiling(Next<OrtStatus*(OrtSession*, OrtAllocator*, char**)> next,
                        OrtSession* session, OrtAllocator* allocator, char** path) {
  if (const auto recorded = FindSession(session)) recorded->NoteEndOfProfiling();
  return next(session, allocator, path);
}

// ---- Runs. ----

void AppendShapeOf(const Api& api, const char* name, const OrtValue* value, std::string& shapes) {
  hook::AppendShape(shapes, name != nullptr ? name : "", ValueType::Of(api, value).shape());
}

hook::GivenInputs InputsOf(const Api& api, const char* const* names, const OrtValue* const* values,
                           std::size_t count) {
  std::string shapes;
  shapes.reserve(count * 96);
  for (std::size_t i = 0; names != nullptr && values != nullptr && i < count; ++i)
    AppendShapeOf(api, names[i], values[i], shapes);
  return hook::DescribeInputs(shapes);
}

OrtStatus* Record(ProgramSession& session, const hook::GivenInputs& inputs, const auto& call) {
  ProgramSession::Run run(session, inputs);
  OrtStatus* status = call();
  run.End(status == nullptr);
  return status;
}

OrtStatus* Run(Next<std::remove_pointer_t<decltype(Api::Run)>> next, OrtSession* session,
               const OrtRunOptions* options, const char* const* names,
               const OrtValue* const* inputs, size_t count, const char* const* output_names,
               size_t output_count, OrtValue** outputs) {
  const auto call = [&] {
    return next(session, options, names, inputs, count, output_names, output_count, outputs);
  };
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  return recorded ? Record(*recorded, InputsOf(ApiOf(next), names, inputs, count), call) : call();
}

OrtStatus* RunAsync(Next<std::remove_pointer_t<decltype(Api::RunAsync)>> next, OrtSession* session,
                    const OrtRunOptions* options, const char* const* names,
                    const OrtValue* const* inputs, size_t count, const char* const* output_names,
                    size_t output_count, OrtValue** outputs, RunCallback callback, void* user) {
  struct Pending {
    std::shared_ptr<ProgramSession> session;
    hook::GivenInputs inputs;
    RunCallback callback;
    void* user;
  };
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  if (!recorded)
    return next(session, options, names, inputs, count, output_names, output_count, outputs,
                callback, user);
  auto* pending =
      new Pending{recorded, InputsOf(ApiOf(next), names, inputs, count), callback, user};
  recorded->SubmitAsyncRun(pending->inputs);
  const RunCallback finish = [](void* context, OrtValue** results, size_t result_count,
                                OrtStatus* status) {
    const Pending run = *std::unique_ptr<Pending>(static_cast<Pending*>(context));
    run.session->EndAsyncRun(run.inputs, status == nullptr);
    run.callback(run.user, results, result_count, status);
  };
  OrtStatus* status = next(session, options, names, inputs, count, output_names, output_count,
                           outputs, finish, pending);
  if (status != nullptr) recorded->EndAsyncRun(std::unique_ptr<Pending>(pending)->inputs, false);
  return status;
}

OrtStatus* BindInput(Next<OrtStatus*(OrtIoBinding*, const char*, const OrtValue*)> next,
                     OrtIoBinding* binding, const char* name, const OrtValue* value) {
  OrtStatus* status = next(binding, name, value);
  if (status != nullptr) return status;
  std::string shape;
  AppendShapeOf(ApiOf(next), name, value, shape);
  Known()->bound_shapes[binding][name] = std::move(shape);
  return nullptr;
}

void ForgetBound(Next<void(OrtIoBinding*)> next, OrtIoBinding* binding) {
  Known()->bound_shapes.erase(binding);
  next(binding);
}

OrtStatus* RunWithBinding(
    Next<OrtStatus*(OrtSession*, const OrtRunOptions*, const OrtIoBinding*)> next,
    OrtSession* session, const OrtRunOptions* options, const OrtIoBinding* binding) {
  const auto call = [&] { return next(session, options, binding); };
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  if (!recorded) return call();
  std::string shapes;
  {
    const Known known;
    for (const auto& [name, shape] : known->bound_shapes[binding]) shapes += shape;
  }
  return Record(*recorded, hook::DescribeInputs(shapes), call);
}

enum Position {
#define OPLINE_POSITION(position, name, ...) k##name = (position),
  OPLINE_ORT_FUNCTIONS(OPLINE_POSITION)
#undef OPLINE_POSITION
};

template <auto kWrapper>
bool Replace(const hook::Library& library, ProgramRuntime& hooked, Position position) {
  void* const* slot = hooked.api().table + position;
  void* wrapper = hook::Wrap<kWrapper>(*slot, &hooked);
  return wrapper != nullptr && library.Write(slot, wrapper);
}

}  // namespace

void AttachCApi(const hook::Library& library) {
  void* get_base = library.Find("OrtGetApiBase");
  if (get_base == nullptr) return;
  const Result<Api> api = Api::Bind(get_base);
  if (!api) return opline_warn(0, (api.error().what + ": " + api.error().hint).c_str());
  // It has been hooked before, or only passes on another library's table.
  if (!library.Holds(api->table[kRun])) return;
  ProgramRuntime& hooked = *Known()->libraries.emplace_back(
      std::make_unique<ProgramRuntime>(library, *api, api->version));

  using Weights = OrtPrepackedWeightsContainer;
  // Sessions come last, as nothing else has any effect without them.
  const bool replaced =
      Replace<SetOption<NoteProfiling, const char*>>(library, hooked, kEnableProfiling) &&
      Replace<SetOption<NoteNoProfiling>>(library, hooked, kDisableProfiling) &&
      Replace<SetOption<NoteMode, int>>(library, hooked, kSetSessionExecutionMode) &&
      Replace<SetOption<NoteThreads, int>>(library, hooked, kSetIntraOpNumThreads) &&
      Replace<CloneOptions>(library, hooked, kCloneSessionOptions) &&
      Replace<ReleaseOptions>(library, hooked, kReleaseSessionOptions) &&
      Replace<ReleaseSession>(library, hooked, kReleaseSession) &&
      Replace<EndProfiling>(library, hooked, kSessionEndProfiling) &&
      Replace<Run>(library, hooked, kRun) && Replace<RunAsync>(library, hooked, kRunAsync) &&
      Replace<RunWithBinding>(library, hooked, kRunWithBinding) &&
      Replace<BindInput>(library, hooked, kBindInput) &&
      Replace<ForgetBound>(library, hooked, kClearBoundInputs) &&
      Replace<ForgetBound>(library, hooked, kReleaseIoBinding) &&
      Replace<CreateFromFile<OrtSession**>>(library, hooked, kCreateSession) &&
      Replace<CreateFromBytes<OrtSession**>>(library, hooked, kCreateSessionFromArray) &&
      Replace<CreateFromFile<Weights*, OrtSession**>>(
          library, hooked, kCreateSessionWithPrepackedWeightsContainer) &&
      Replace<CreateFromBytes<Weights*, OrtSession**>>(
          library, hooked, kCreateSessionFromArrayWithPrepackedWeightsContainer);
  if (!replaced)
    opline_warn(0, ("'" + std::string(library.path()) + "' could not be hooked").c_str());
}

}  // namespace opline::onnxruntime
