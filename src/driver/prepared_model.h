#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "driver/generation.h"
#include "driver/inputs/inputs.h"
#include "driver/runner_process.h"

namespace opline {

// How to run a model file, as typed on the command line.
struct ModelSetup {
  // All that may be read for it.
  std::vector<std::string> InputFiles(ModelFormats formats) const;
  bool has_tokens() const { return prompt_tokens || decode_tokens; }

  std::string model;
  std::string source_model;  // What `model` was made from, if that has no names of its own.
  // It is for the other side of a comparison too, so a runtime without a use for it ignores it.
  bool shares_source_model = false;
  std::string runtime;    // Empty for the file's default.
  std::string signature;  // Empty for that of the main graph.
  InputOptions inputs;
  std::vector<std::string> operator_libraries;
  int threads = 0;
  std::string backend;  // Empty for the runtime's usual one.
  std::string runtime_library;
  // If set, the library is used only with this runtime.
  const RuntimeInfo* runtime_of_library = nullptr;
  std::string_view option_prefix = "--";  // Of the options that change this set-up alone.
  bool no_hook = false;
  std::optional<int> prompt_tokens;
  std::optional<int> decode_tokens;
  std::optional<std::string> phase;  // The one that a comparison of language models is of.
};

struct RunProgress {
  std::string stage;
  std::optional<double> fraction;
};
using OnProgress = std::function<void(const RunProgress&)>;

// A model whose files are checked and whose inputs are made. It can be loaded any number of times.
struct PreparedModel {
  static Result<PreparedModel> From(const ModelSetup& setup, const DriverContext& context);

  // Starts a runner and loads the model, by the hook if that passes its checks. `runner` is set
  // even if the load fails, as it knows whether the runtime crashed.
  Result<runner::Reply> Load(Collector& collector, std::unique_ptr<RunnerProcess>& runner,
                             const std::function<void()>& on_wait);

  const RuntimeInfo& runtime() const { return *library.runtime; }

  const DriverContext* context;
  ModelFile file;
  RuntimeLibrary library;
  runner::LoadRequest request;
  std::vector<CountedPhase> phases;
  std::vector<Input> declared_outputs;
  std::vector<std::string> warnings;  // For each of its recordings.
  std::string signature;              // Empty if the model has none.
  std::string_view option_prefix;
  bool anonymizes = false;  // The profiles that a trial makes of it.
};

}  // namespace opline
