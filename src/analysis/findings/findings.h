#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/accounting.h"
#include "analysis/device_use.h"
#include "analysis/first_runs.h"
#include "analysis/inside/start_up.h"
#include "analysis/latencies.h"
#include "analysis/preemption/contention.h"
#include "analysis/rows.h"
#include "analysis/tokens.h"
#include "graph/dataflow.h"
#include "profile/roof.h"

namespace opline {

struct Finding {
  std::string id;
  std::string message;  // With the evidence.
  std::string remedy;
  std::optional<double> gain_ns;  // Per run; an estimate. Empty if it is not a steady cost.
  std::vector<NodeId> layers;     // The costliest first.
  std::string phase{};            // If it is of only one.
};

// What the rules look at.
struct Evidence {
  const Profile& profile;
  const Selection& selection;
  const Model& model;
  const link::Dataflow& flow;
  const std::vector<Row>& rows;  // By layer, with their costs.
  const Accounting& accounting;
  const Contention& contention;
  double typical_wall_ns;
  const Latencies& latencies;
  std::size_t input_shapes;  // How many sets of them the runs were given.
  const FirstRun* first_run;
  std::optional<DeviceUse> device_use{};
  std::span<const TokenRate> tokens{};
  std::optional<Roof> roof{};
  std::optional<CodeSummary> code{};
  std::optional<StartUp> start_up{};
};

// The largest likely gain first.
std::vector<Finding> MakeFindings(const Evidence& evidence);

}  // namespace opline
