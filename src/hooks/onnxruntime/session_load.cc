#include "hooks/onnxruntime/session_load.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <filesystem>

#include "hooks/onnxruntime/describe.h"
#include "wire/onnx/external_data.h"
#include "wire/onnx/schema.h"
#include "wire/onnx/skeleton.h"

namespace opline::ort {

namespace fs = std::filesystem;

const Status& Runtime::Hook() {
  std::call_once(once_, [&] {
    const Result<DispatchHook> hook = DispatchHook::Find(library_.segments().data());
    hooked_ = hook ? hook->Set(true) : hook.error();
  });
  return hooked_;
}

SessionLoad::SessionLoad(Runtime& runtime, const std::string& path, std::string_view bytes,
                         ProgramOptions options)
    : runtime_(runtime),
      options_(std::move(options)),
      name_(path.empty() ? "(from memory)" : fs::path(path).filename()) {
  // One file cannot hold more than 2 GB, and folding constants can make a model grow.
  constexpr std::size_t kLargeModel = 1 << 29;
  // A pipe can be read only once.
  std::error_code ignored;
  const Result<Mapping> file = fs::is_regular_file(path, ignored) ? MapFile(path) : Error{};
  if (file) bytes = file->bytes();
  if (Result<std::string> skeleton = onnx::Skeleton(bytes)) {
    skeleton_ = std::move(*skeleton);
    separates_weights_ = bytes.size() > kLargeModel || !onnx::ExternalDataFiles(bytes).empty();
  }
  Result<TempDir> scratch = TempDir::Create();
  if (!scratch) return;
  scratch_.emplace(std::move(*scratch));
  // Writing past this limit would kill the program.
  constexpr rlim_t kRoomForProfile = 1 << 28;
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (limit.rlim_cur < kRoomForProfile) return;
  if (!options_.profiles) profile_prefix_ = scratch_->path() / "profile";
  const bool fits =
      limit.rlim_cur == RLIM_INFINITY || (!separates_weights_ && limit.rlim_cur / 8 > bytes.size());
  if (options_.optimized_path.empty() && !skeleton_.empty() && fits)
    optimized_path_ = scratch_->path() / "optimized.onnx";
  if (adds_anything()) filter_.emplace(runtime.log());
}

void SessionLoad::StepDown() {
  filter_.reset();
  // A provider that compiles parts of the graph cannot save it.
  const bool tried_saving = !std::exchange(optimized_path_, "").empty();
  if (!profile_prefix_.empty()) profile_prefix_ = tried_saving ? scratch_->path() / "second" : "";
  if (adds_anything()) filter_.emplace(runtime_.log());
}

SessionLoad::Loaded SessionLoad::Finish() {
  if (filter_) filter_->ReleaseErrors();
  filter_.reset();
  Loaded loaded{.model = opline_add_model(name_.c_str(), "onnxruntime", runtime_.version.c_str()),
                .events_per_run = 1000};
  if (options_.threads > 0)
    opline_set_property(loaded.model, "threads", std::to_string(options_.threads).c_str());
  if (skeleton_.empty()) {
    opline_warn(loaded.model, "the model is not in ONNX's own format, so its layers are not known");
  } else {
    opline_attach_graph(loaded.model, OPLINE_GRAPH_ORIGINAL, "onnx", skeleton_.data(),
                        skeleton_.size());
    loaded.events_per_run = GuessEventsPerRun(onnx::FindBytes(skeleton_, onnx::model::kGraph));
    // Without it, the report says that steps are linked by their names.
    if (const Result<Mapping> saved =
            MapFile(optimized_path_.empty() ? options_.optimized_path : optimized_path_))
      static_cast<void>(AttachGraph(loaded.model, OPLINE_GRAPH_EXECUTED, saved->bytes()));
  }
  // The runtime has opened the file already. Nothing is left behind, however the program ends.
  std::error_code ignored;
  for (const auto& entry :
       fs::directory_iterator(profile_prefix_.empty() ? "" : scratch_->path(), ignored)) {
    if (!entry.path().string().starts_with(profile_prefix_)) continue;
    loaded.profile = UniqueFd(open(entry.path().c_str(), O_RDONLY | O_CLOEXEC));
  }
  scratch_.reset();
  return loaded;
}

}  // namespace opline::ort
