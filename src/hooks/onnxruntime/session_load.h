#pragma once

#include <opline/opline.h>

#include <mutex>
#include <optional>
#include <string>

#include "base/files.h"
#include "hooks/onnxruntime/dispatch_hook.h"
#include "hooks/onnxruntime/log_filter.h"

namespace opline::ort {

// One copy of the runtime in someone else's program.
class Runtime {
 public:
  explicit Runtime(const hooks::Library& library) : library_(library) {}

  // The first call puts it in place.
  const Status& Hook();
  std::ostream* log() const { return LogFilter::FindLog(library_); }

  std::string version;

 private:
  hooks::Library library_;
  std::once_flag once_;
  Status hooked_;
};

// What the program itself chose.
struct ProgramOptions {
  bool profiles = false;
  bool parallel = false;
  int threads = 0;
  std::string optimized_path;
};

inline constexpr const char* kWeightsOption =
    "session.optimized_model_external_initializers_file_name";

// The creation of one of the program's sessions. We add the built-in profiler, for the first run,
// and a place to save the executed graph, unless the program has those already.
class SessionLoad {
 public:
  // The model is in the file or, if `path` is empty, in `bytes`.
  SessionLoad(Runtime& runtime, const std::string& path, std::string_view bytes,
              ProgramOptions options);

  // To be set in the options, unless they are empty.
  const std::string& profile_prefix() const { return profile_prefix_; }
  const std::string& optimized_path() const { return optimized_path_; }
  // Whether the saved graph's weights must go to a file of their own, by kWeightsOption.
  bool separates_weights() const { return separates_weights_ && !optimized_path_.empty(); }

  bool adds_anything() const { return !profile_prefix_.empty() || !optimized_path_.empty(); }
  // After a failure: asks for less. In the end the program gets the very error that it would have.
  void StepDown();

  struct Loaded {
    opline_id model;
    UniqueFd profile;  // Where our built-in profiler will write. It has no name any more.
    std::int64_t events_per_run;
  };
  // After success.
  Loaded Finish();

  Runtime& runtime() const { return runtime_; }
  const ProgramOptions& options() const { return options_; }

 private:
  Runtime& runtime_;
  ProgramOptions options_;
  std::string name_;
  std::string skeleton_;  // Empty unless the model is in ONNX's format.
  std::optional<TempDir> scratch_;
  std::string profile_prefix_;
  std::string optimized_path_;
  bool separates_weights_ = false;
  std::optional<LogFilter> filter_;
};

}  // namespace opline::ort
