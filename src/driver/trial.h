#pragma once

#include <span>

#include "analysis/diff/counted_runs.h"
#include "driver/prepared_model.h"

namespace opline {

struct TrialOptions {
  // Otherwise, until every contender's ratio to the first is precise, or time is up.
  std::optional<std::size_t> rounds;
  bool profiles_layers = true;
  // Only a gain over the first is of interest, so it may stop once there can be none.
  bool seeks_gain = false;
  std::string title;
};

struct Contender {
  Side samples;  // If layers were profiled.
  std::vector<Blocks> latencies;
};

// Runs models in turn, a few milliseconds each, with the others' threads stopped. Every round has a
// fresh process for each. After a stop signal it returns the rounds that were finished, if any.
Result<std::vector<Contender>> RunTrial(std::span<PreparedModel* const> models,
                                        const TrialOptions& options, const OnProgress& on_progress);

// What a fresh process computes from the model's inputs, and with how many threads.
Result<runner::Reply> ComputeOutputs(PreparedModel& model);

}  // namespace opline
