#pragma once

#include <opline/opline.h>

#include <array>
#include <atomic>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "kit/layers/model_layers.h"
#include "runtimes/onert/hook/core.h"

namespace opline::onert {

enum class Pass { kInference, kForward, kBackward };

// The steps of one subgraph. Each is described when it first runs, as only then is its backend
// known.
class Executor {
 public:
  // Without `subgraph`, it goes by what ONE says.
  Executor(opline_id model, const Core& core, const std::map<std::uint32_t, std::string>& types,
           std::optional<std::uint32_t> subgraph);

  // 0 for an index that it does not have. Threads may ask at once, but for different operations.
  opline_id StepOf(Pass pass, std::uint32_t place, std::uint32_t index, const void* backend) {
    if (index >= operations_.size()) [[unlikely]] {
      return 0;
    }
    opline_id& step = steps_[2 * std::size_t{index} + (pass == Pass::kBackward ? 1 : 0)];
    return step != 0 ? step : step = Describe(pass, place, index, backend);
  }

 private:
  struct Operation {
    std::string type;
    opline_id layer = 0;
  };

  opline_id Describe(Pass pass, std::uint32_t place, std::uint32_t index, const void* backend);

  opline_id model_;
  const Core& core_;
  std::optional<std::uint32_t> subgraph_;
  std::vector<Operation> operations_;
  std::vector<opline_id> steps_;  // Forward and backward, for each of those.
};

// What an nnfw_session has loaded.
class Session {
 public:
  Session(const Core& core, std::span<const hook::ModelLayers> files, std::string version);
  Session(const Session&) = delete;
  ~Session() { opline_remove_model(model_); }

  opline_id model() const { return model_; }
  // Its first run is slowed by describing the steps.
  bool TakeFirstRun(Pass pass) { return !has_run_[pass == Pass::kBackward ? 1 : 0].exchange(true); }
  std::string NameOfInput(std::size_t position) const;
  // Null if its steps cannot be recorded.
  Executor* ExecutorAt(const void* address, Pass pass);
  void GiveUpSteps(std::string_view problem);

  // The shapes that its runs are given. 0 if they are to be read again.
  std::atomic<opline_id> inputs = 0;

 private:
  const Core& core_;
  std::string version_;
  opline_id model_;
  bool has_several_files_;
  std::vector<std::string> input_names_;
  std::array<std::atomic<bool>, 2> has_run_{};
  std::atomic<bool> has_given_up_ = false;
  std::map<const void*, Executor> executors_;
};

}  // namespace opline::onert
