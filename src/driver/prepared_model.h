#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "driver/inputs/inputs.h"
#include "driver/runner_process.h"

namespace opline {

// How to run a model file, as typed on the command line.
struct ModelSetup {
  // All that may be read for it.
  std::vector<std::string> InputFiles() const;

  std::string model;
  InputOptions inputs;
  int threads = 0;
  std::string backend;  // Empty for the runtime's usual one.
  std::string runtime_library;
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
  static Result<PreparedModel> From(const ModelSetup& setup);

  // Starts a runner and loads the model, by the hook if that passes its checks. `runner` is set
  // even if the load fails, as it knows whether the runtime crashed.
  Result<runner::Reply> Load(Collector& collector, std::unique_ptr<RunnerProcess>& runner,
                             const std::function<void()>& on_wait);

  // A runner's one run of a language model is a prompt and all the tokens after it.
  std::size_t CountedRunsInEach() const;

  ModelFormat format;
  RuntimeLibrary library;
  runner::LoadRequest request;
  std::optional<std::string> phase{};
  bool anonymizes = false;  // The profiles that a trial makes of it.
};

}  // namespace opline
