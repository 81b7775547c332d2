#include "analysis/findings/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/rules.h"
#include "base/amounts.h"

namespace opline {
namespace findings {

std::vector<NodeId> Suspects::layers() const {
  std::vector<NodeId> main;
  for (const Row* row : rows) {
    if (row->kind == StepKind::kLayer) main.push_back(row->layers.front());
  }
  return main;
}

std::string Suspects::TimeText() const {
  return fmt::format("{} ({})", DurationText(ns), PercentText(share));
}

Context::Context(const Evidence& evidence) : Evidence(evidence) {
  for (const Row& row : rows) {
    if (row.kind != StepKind::kLayer) continue;
    for (const NodeId layer : row.layers) rows_by_layer_.try_emplace(layer, &row);
    rows_by_layer_[row.layers.front()] = &row;
  }
}

double Context::PerRun(Nanos total) const {
  return static_cast<double>(total.count()) / selection.divisor();
}

double Context::HostTime(const Row& row) const {
  return row.device ? PerRun(row.host) : row.typical_ns.value_or(0);
}

double Context::HostTimeOfCall(const Row& row) const {
  return HostTime(row) * selection.divisor() / static_cast<double>(row.calls);
}

Suspects Context::Where(const std::function<bool(const Row&)>& chosen) const {
  Suspects suspects;
  for (const Row& row : rows) {
    if (!chosen(row)) continue;
    suspects.rows.push_back(&row);
    suspects.ns += row.typical_ns.value_or(0);
  }
  std::stable_sort(suspects.rows.begin(), suspects.rows.end(),
                   [](const Row* a, const Row* b) { return a->typical_ns > b->typical_ns; });
  suspects.share = suspects.ns / typical_wall_ns;
  return suspects;
}

const Node* Context::MainLayer(const Row& row) const {
  return row.kind == StepKind::kLayer ? &model.graph.nodes[row.layers.front()] : nullptr;
}

const Node* Context::Producer(const Node& layer) const {
  const std::optional<NodeId> producer = model.graph.tensors[layer.Input(0)].producer;
  return producer ? &model.graph.nodes[*producer] : nullptr;
}

const Row* Context::RowOf(NodeId layer) const {
  const auto found = rows_by_layer_.find(layer);
  return found == rows_by_layer_.end() ? nullptr : found->second;
}

bool Context::HasStep(const Row& row, const std::function<bool(const Step&)>& chosen) const {
  return std::any_of(row.steps.begin(), row.steps.end(),
                     [&](StepId id) { return chosen(profile.steps[id]); });
}

}  // namespace findings

std::vector<Finding> MakeFindings(const Evidence& evidence) {
  using namespace findings;
  if (evidence.typical_wall_ns <= 0) return {};
  const Context context(evidence);
  std::vector<Finding> all;
  for (Rule* rule : {InitializersAsInputs,
                     LayoutChurn,
                     BackendFallback,
                     FloatIslands,
                     UnfusedPattern,
                     UnevenThreads,
                     IdleThreads,
                     LaunchBound,
                     DeviceIsStarved,
                     DeviceIsDrained,
                     DeviceCopies,
                     SlowFirstRun,
                     PageFaults,
                     NoisyMachine,
                     FarBelowPeak,
                     LogitsForEveryPosition,
                     RepeatedWork,
                     CacheCopy,
                     UnfusedAttention,
                     WeightBoundDecode,
                     ScalarCode,
                     NarrowVectors,
                     Spinning,
                     FloatMatmuls,
                     SlowLoad}) {
    if (std::optional<Finding> finding = rule(context)) all.push_back(std::move(*finding));
  }
  for (Finding& finding : all) {
    const auto& remedies = evidence.model.remedies;
    if (const auto own = remedies.find(finding.id); own != remedies.end())
      finding.remedy = own->second;
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Finding& a, const Finding& b) { return a.gain_ns > b.gain_ns; });
  return all;
}

}  // namespace opline
