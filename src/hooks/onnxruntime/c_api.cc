// Every caller reaches the library through its one table of functions, so we change that table.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "hooks/loader/lock.h"
#include "hooks/loader/wrap.h"
#include "hooks/onnxruntime/api.h"
#include "hooks/onnxruntime/attach.h"
#include "hooks/onnxruntime/input_shapes.h"
#include "hooks/onnxruntime/program_session.h"

namespace opline::ort {
namespace {

using hooks::Next;

// The helper of every wrapper.
struct Hooked {
  Api api;
  Runtime runtime;
};

struct Objects {
  std::vector<std::unique_ptr<Hooked>> libraries;
  std::map<const OrtSessionOptions*, ProgramOptions> options;
  std::map<const OrtSession*, std::shared_ptr<ProgramSession>> sessions;
  std::map<const OrtIoBinding*, std::map<std::string, std::string>> bound_shapes;
};
using Known = hooks::Shared<Objects>;

template <typename Signature>
const Api& ApiOf(Next<Signature> next) {
  return next.template helper<Hooked>()->api;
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
void NoteOptimizedPath(ProgramOptions& options, const char* path) { options.optimized_path = path; }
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

void Log(Next<std::remove_pointer_t<Logger>> next, void* user, int severity, const char* category,
         const char* id, const char* place, const char* message) {
  if (!LogFilter::Hides(message)) next(user, severity, category, id, place, message);
}

template <typename... Rest>
OrtStatus* CreateEnvironment(Next<OrtStatus*(Logger, Rest...)> next, Logger logger, Rest... rest) {
  void* filtered = logger != nullptr ? hooks::Wrap<Log>(reinterpret_cast<void*>(logger)) : nullptr;
  return next(filtered != nullptr ? reinterpret_cast<Logger>(filtered) : logger, rest...);
}

// ---- Sessions. ----

void SaveHeldRuns() {
  const auto sessions = Known()->sessions;
  for (const auto& [session, recorded] : sessions) recorded->SaveHeldRuns();
}

Owned<OrtSessionOptions> WithOurOptions(const Api& api, const OrtSessionOptions* given,
                                        const SessionLoad& load) {
  OrtSessionOptions* options = nullptr;
  if (load.adds_anything())
    api.ReleaseStatus(given != nullptr ? api.CloneSessionOptions(given, &options)
                                       : api.CreateSessionOptions(&options));
  if (options != nullptr) {
    if (!load.profile_prefix().empty())
      api.ReleaseStatus(api.EnableProfiling(options, load.profile_prefix().c_str()));
    if (!load.optimized_path().empty())
      api.ReleaseStatus(api.SetOptimizedModelFilePath(options, load.optimized_path().c_str()));
    if (load.separates_weights())
      api.ReleaseStatus(api.AddSessionConfigEntry(options, kWeightsOption, "weights"));
  }
  return {options, api.ReleaseSessionOptions};
}

std::string EndProfiling(const Api& api, OrtSession* session) {
  OrtAllocator* allocator = nullptr;
  char* name = nullptr;
  if (!api.Check(api.GetAllocatorWithDefaultOptions(&allocator)) ||
      !api.Check(api.SessionEndProfiling(session, allocator, &name)))
    return "";
  std::string path = name;
  api.ReleaseStatus(api.AllocatorFree(allocator, name));
  return path;
}

OrtStatus* Create(Hooked& hooked, const char* path, std::string_view bytes,
                  const OrtSessionOptions* given, OrtSession** session,
                  const std::function<OrtStatus*(const OrtSessionOptions*)>& create) {
  const Api& api = hooked.api;
  SessionLoad load(hooked.runtime, path != nullptr ? path : "", bytes, FindOptions(given));
  for (;; load.StepDown()) {
    const Owned<OrtSessionOptions> options = WithOurOptions(api, given, load);
    OrtStatus* status = create(options ? options.get() : given);
    if (status == nullptr) break;
    if (!load.adds_anything()) return status;
    api.ReleaseStatus(status);
  }
  auto recorded = std::make_shared<ProgramSession>(
      load, [&api, created = *session] { return EndProfiling(api, created); });
  Known()->sessions[*session] = std::move(recorded);
  // Registered now, it runs before the program's static environment is destroyed.
  if (!hooked.runtime.Hook()) std::atexit(SaveHeldRuns);
  return nullptr;
}

// The last of `rest` receives the session.
template <typename... Rest>
OrtStatus* CreateFromFile(
    Next<OrtStatus*(const OrtEnv*, const char*, const OrtSessionOptions*, Rest...)> next,
    const OrtEnv* environment, const char* path, const OrtSessionOptions* given, Rest... rest) {
  return Create(
      *next.template helper<Hooked>(), path, {}, given, std::get<OrtSession**>(std::tuple(rest...)),
      [&](const OrtSessionOptions* options) { return next(environment, path, options, rest...); });
}

template <typename... Rest>
OrtStatus* CreateFromBytes(
    Next<OrtStatus*(const OrtEnv*, const void*, size_t, const OrtSessionOptions*, Rest...)> next,
    const OrtEnv* environment, const void* bytes, size_t size, const OrtSessionOptions* given,
    Rest... rest) {
  const std::string_view model(static_cast<const char*>(bytes), bytes != nullptr ? size : 0);
  return Create(*next.template helper<Hooked>(), nullptr, model, given,
                std::get<OrtSession**>(std::tuple(rest...)), [&](const OrtSessionOptions* options) {
                  return next(environment, bytes, size, options, rest...);
                });
}

void ReleaseSession(Next<void(OrtSession*)> next, OrtSession* session) {
  const auto entry = Known()->sessions.extract(session);
  if (entry) entry.mapped()->Close();
  next(session);
}

void ReleaseEnvironment(Next<void(OrtEnv*)> next, OrtEnv* environment) {
  SaveHeldRuns();
  next(environment);
}

OrtStatus* EndProgramsProfiling(Next<OrtStatus*(OrtSession*, OrtAllocator*, char**)> next,
                                OrtSession* session, OrtAllocator* allocator, char** path) {
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  if (recorded && !recorded->program_profiles()) {
    OrtStatus* status = ApiOf(next).AllocatorAlloc(allocator, 1, reinterpret_cast<void**>(path));
    if (status == nullptr) **path = '\0';
    return status;
  }
  OrtStatus* status = next(session, allocator, path);
  if (recorded && status == nullptr) recorded->ReadProgramsProfile(*path);
  return status;
}

OrtStatus* GetProfilingStart(Next<OrtStatus*(const OrtSession*, uint64_t*)> next,
                             const OrtSession* session, uint64_t* time) {
  OrtStatus* status = next(session, time);
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  if (status == nullptr && recorded && !recorded->program_profiles()) *time = 0;
  return status;
}

// ---- Runs. ----

void AppendShapeOf(const Api& api, const char* name, const OrtValue* value, std::string& shapes) {
  std::array<std::int64_t, 16> extents{};
  OrtTensorTypeAndShapeInfo* info = nullptr;
  std::size_t rank = SIZE_MAX;
  int is_tensor = 0;
  if (value != nullptr && api.Check(api.IsTensor(value, &is_tensor)) && is_tensor != 0 &&
      api.Check(api.GetTensorTypeAndShape(value, &info))) {
    api.ReleaseStatus(api.GetDimensionsCount(info, &rank));
    api.ReleaseStatus(api.GetDimensions(info, extents.data(), std::min(rank, extents.size())));
    api.ReleaseTensorTypeAndShapeInfo(info);
  }
  AppendShape(shapes, name != nullptr ? name : "",
              rank <= extents.size()
                  ? std::optional(std::span<const std::int64_t>(extents.data(), rank))
                  : std::nullopt);
}

opline_id InputsOf(const Api& api, const char* const* names, const OrtValue* const* values,
                   std::size_t count) {
  std::string shapes;
  shapes.reserve(count * 96);
  for (std::size_t i = 0; names != nullptr && values != nullptr && i < count; ++i)
    AppendShapeOf(api, names[i], values[i], shapes);
  return InputsId(shapes);
}

OrtStatus* Record(ProgramSession& session, opline_id inputs, const auto& call) {
  ProgramSession::Run run(session, *session.TakeTurn(false), inputs);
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
    ProgramSession::Turn turn;
    opline_id inputs;
    RunCallback callback;
    void* user;
  };
  const std::shared_ptr<ProgramSession> recorded = FindSession(session);
  if (!recorded)
    return next(session, options, names, inputs, count, output_names, output_count, outputs,
                callback, user);
  auto* pending = new Pending{recorded, *recorded->TakeTurn(true),
                              InputsOf(ApiOf(next), names, inputs, count), callback, user};
  const RunCallback finish = [](void* context, OrtValue** results, size_t result_count,
                                OrtStatus* status) {
    const Pending run = *std::unique_ptr<Pending>(static_cast<Pending*>(context));
    run.session->EndAsyncRun(run.turn, run.inputs, status == nullptr);
    run.callback(run.user, results, result_count, status);
  };
  OrtStatus* status = next(session, options, names, inputs, count, output_names, output_count,
                           outputs, finish, pending);
  if (status != nullptr) recorded->EndAsyncRun(std::unique_ptr<Pending>(pending)->turn, 0, false);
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
  return Record(*recorded, InputsId(shapes), call);
}

enum Position {
#define OPLINE_POSITION(position, name, ...) k##name = (position),
  OPLINE_ORT_FUNCTIONS(OPLINE_POSITION)
#undef OPLINE_POSITION
};

template <auto kWrapper>
bool Replace(const hooks::Library& library, Hooked& hooked, Position position) {
  void* const* slot = hooked.api.table + position;
  void* wrapper = hooks::Wrap<kWrapper>(*slot, &hooked);
  return wrapper != nullptr && library.Write(slot, wrapper);
}

}  // namespace

void AttachCApi(const hooks::Library& library) {
  void* get_base = library.Find("OrtGetApiBase");
  if (get_base == nullptr) return;
  const Result<Api> api = Api::Bind(get_base);
  if (!api) return opline_warn(0, (api.error().what + ": " + api.error().hint).c_str());
  // It has been hooked before, or only passes on another library's table.
  if (!library.Holds(api->table[kRun])) return;
  Hooked& hooked = *Known()->libraries.emplace_back(new Hooked{*api, Runtime(library)});
  hooked.runtime.version = api->version;

  using Weights = OrtPrepackedWeightsContainer;
  // Sessions come last, as nothing else has any effect without them.
  const bool replaced =
      Replace<SetOption<NoteProfiling, const char*>>(library, hooked, kEnableProfiling) &&
      Replace<SetOption<NoteNoProfiling>>(library, hooked, kDisableProfiling) &&
      Replace<SetOption<NoteOptimizedPath, const char*>>(library, hooked,
                                                         kSetOptimizedModelFilePath) &&
      Replace<SetOption<NoteMode, int>>(library, hooked, kSetSessionExecutionMode) &&
      Replace<SetOption<NoteThreads, int>>(library, hooked, kSetIntraOpNumThreads) &&
      Replace<CloneOptions>(library, hooked, kCloneSessionOptions) &&
      Replace<ReleaseOptions>(library, hooked, kReleaseSessionOptions) &&
      Replace<CreateEnvironment<void*, int, const char*, OrtEnv**>>(library, hooked,
                                                                    kCreateEnvWithCustomLogger) &&
      Replace<CreateEnvironment<void*, int, const char*, const OrtThreadingOptions*, OrtEnv**>>(
          library, hooked, kCreateEnvWithCustomLoggerAndGlobalThreadPools) &&
      Replace<ReleaseEnvironment>(library, hooked, kReleaseEnv) &&
      Replace<ReleaseSession>(library, hooked, kReleaseSession) &&
      Replace<EndProgramsProfiling>(library, hooked, kSessionEndProfiling) &&
      Replace<GetProfilingStart>(library, hooked, kSessionGetProfilingStartTimeNs) &&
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

}  // namespace opline::ort
