#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kit/runner/protocol.h"
#include "models/model_file.h"

// What `run`, `diff` and `tune` need in order to drive a runtime. Its runner is the program
// libexec/opline/opline-NAME.
namespace opline {

// Among the runtimes that take a format, the one with the highest score is the default.
struct FormatScore {
  static constexpr int kNative = 100;  // The format was made for this runtime.
  static constexpr int kImported = 50;

  const ModelFormat* format;
  int score;
};

// Where the runtime's library may be.
struct LibrarySearch {
  const char* file;                // It may have a version after it.
  const char* variable = nullptr;  // That may name it.
  const char* program = nullptr;   // One that is installed with it.
  const char* package = nullptr;   // The Python package that holds it.
  const char* subfolder = "lib";   // Where it may be in that, or in a folder that the user names.
  const char* how_to_install;
  // `doctor` takes a --runtime-lib that is called like no runtime's for this one.
  bool claims_other_names = false;
};

// The runner lists the backends that it has. The first is the default.
struct BackendRules {
  // What the runner's name for --backend is, in lower case. `typed` is too, and may be empty.
  std::string_view (*respell)(std::string_view typed) = nullptr;
  std::string_view automatic{};  // The name for leaving the choice to the runtime.
  bool vary_by_build = false;
  // One that computes in the file's own types, if the default may take fewer bits.
  std::string_view exact{};
  // Why only the runtime's own profiler can time a backend, or null if the hook can.
  const char* (*why_no_hook)(std::string_view backend) = nullptr;
};

// For a runner that checks its hook before it loads a model. If that fails, or with --no-hook, it
// gets a directory for the files of the runtime's own profiler.
struct SelfCheck {
  // For `doctor`.
  std::string_view subject;
  std::string_view if_passed;
  std::string_view if_failed;
};

// A change to the model's file that `tune` can try.
struct ModelEdit {
  struct Edited {
    std::string bytes;
    std::string advice;  // What the user would do to have it.
  };

  std::string_view id;
  // `bytes` are the file's, with the edits that were kept so far. Empty if it does not apply.
  Result<std::optional<Edited>> (*apply)(const ModelFile& file, std::string_view bytes,
                                         std::span<const runner::Input> inputs);
};

// A change to the runner's options that `tune` can try.
struct OptionChange {
  std::string_view id;  // "NAME=VALUE". A value that is kept replaces an earlier one.
  std::string_view advice;
  std::string (*apply)(std::string_view options);
  bool needs_team = false;  // It makes no difference to one thread.
};

// Stores a model's matmuls in int8, with the runtime's own Python package.
struct Quantizer {
  std::string_view advice;
  // Its arguments are the folder that holds the package, the model, that model's own folder, and
  // the file to write. It prints nothing but the reason why it cannot.
  const char* script;
  bool (*applies)(const ModelFile& file);
};

// Spares a load the optimizer's work.
struct SavedModel {
  std::string_view advice;
  // Each changes the runner's options.
  std::string (*to_save)(std::string_view options, const std::string& path);
  std::string (*to_load)(std::string_view options);
};

// They are tried in this order. The runner must be able to return the model's outputs.
struct Remedies {
  std::span<const ModelEdit> edits{};
  std::string_view threads_option;  // What the runtime's users call it.
  std::span<const OptionChange> changes{};
  const Quantizer* quantizer = nullptr;
  const SavedModel* saved_model = nullptr;
};

struct RunSupport {
  std::span<const FormatScore> formats;
  LibrarySearch library;
  BackendRules backends{};
  // Those of libraries that the runtime may use, as for --hooks. Its own is built into the runner.
  std::string_view other_hooks = "none";
  bool runs_any_signature = false;  // Otherwise only the model's main graph.
  bool loads_operator_libraries = false;
  bool generates = false;  // Its runner takes LoadRequest::generation.
  // These may be null.
  Status (*check)(const ModelFile& model) = nullptr;  // For what the runtime would explain badly.
  const SelfCheck* self_check = nullptr;
  const Remedies* remedies = nullptr;
  // If its files have no names: the format of the file that has them, for --model.
  const ModelFormat* source_format = nullptr;
};

}  // namespace opline
