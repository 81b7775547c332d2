#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/inputs/inputs.h"

// Driving a language model through a prompt and the tokens after it.
namespace opline {

// One run of the runner may make several of the model.
struct CountedPhase {
  std::optional<std::string> name{};
  std::size_t runs_in_each = 1;
};

Result<runner::Generation> PlanGeneration(std::optional<int> prompt_tokens,
                                          std::optional<int> decode_tokens);
// For a comparison, which shows the first. `only` is the one that it is to be of.
Result<std::vector<CountedPhase>> PhasesOf(const runner::Generation& generation,
                                           const std::optional<std::string>& only);

// It has a cache, and the options leave the number of its tokens open.
bool GeneratesUnasked(const Callable& model, const InputOptions& options);

// Those of the first run, each with how it changes. If the model is no decoder with a cache, the
// error names the inputs that were not understood.
Result<MadeInputs> MakeInputsOfGeneration(const Callable& model, InputOptions options,
                                          const runner::Generation& generation);

}  // namespace opline
