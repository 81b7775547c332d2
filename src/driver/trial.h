#pragma once

#include <span>

#include "analysis/diff/counted_runs.h"
#include "driver/prepared_model.h"

namespace opline {

struct TrialOptions {
  // Otherwise, until every contender's ratio to the first is precise and decided, or time is up.
  std::optional<std::size_t> rounds;
  std::uint32_t longest_ms = 0;     // 0 for the default.
  std::optional<double> fail_on{};  // Then it is the gate that must be decided.
  double risk = kDiffRisk;          // Of the intervals that will be reported.
  bool profiles_layers = true;
  // Only a gain over the first is of interest, so it may stop once there can be none.
  bool seeks_gain = false;
  bool wants_outputs = false;
  TeamTime team_time = TeamTime::kFastest;
  std::string title{};
};

struct Contender {
  struct Phase {
    Side samples;                   // If layers were profiled.
    std::vector<Blocks> latencies;  // With preemption taken out, as far as that is known.
  };

  std::vector<Phase> phases;  // As in its model. Without layers there is one, for whole runs.
  std::vector<runner::Input> outputs;
};

// Runs models in turn, a few milliseconds each, with the others' threads stopped. Every round has a
// fresh process for each. After a stop signal it returns the rounds that were finished, if any.
Result<std::vector<Contender>> RunTrial(std::span<PreparedModel* const> models,
                                        const TrialOptions& options, const OnProgress& on_progress);

// What a fresh process computes from the model's inputs, and with how many threads.
Result<runner::Reply> ComputeOutputs(PreparedModel& model);

}  // namespace opline
