#include "live/metrics.h"

#include <algorithm>

#include "base/text.h"

namespace opline::live {
namespace {

std::string LabelOf(std::string_view text) {
  constexpr std::size_t kMostBytes = 256;
  if (text.size() <= kMostBytes) return ValidUtf8(text);
  return ValidUtf8(std::string(text.substr(0, kMostBytes / 2)) + "..." +
                   std::string(text.substr(text.size() - kMostBytes / 2)));
}

void AddRun(const Run& run, Metrics::Phase& phase) {
  const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(run.latency()).count();
  ++phase.buckets[static_cast<std::size_t>(
      std::ranges::lower_bound(Metrics::kBounds, microseconds) - Metrics::kBounds.begin())];
  phase.latency += run.latency();
  if (run.items > 0) phase.tokens = phase.tokens.value_or(0) + run.items;
  if (!run.scheduling.is_known) return;
  // Only steps on several threads can lose more time than the run has.
  const Nanos lost =
      std::min(run.scheduling.preempted(), run.parallel ? kLongestDuration : run.duration);
  phase.preempted = phase.preempted.value_or(Nanos(0)) + lost;
}

}  // namespace

Metrics::Phase& Metrics::PhaseOf(const Profile& profile, const Run& run) {
  constexpr std::chrono::minutes kLongIdle(10);
  PhaseKey key{LabelOf(profile.models[run.model].name), LabelOf(profile.names[run.phase])};
  if (key.model == kOther) key.model += " #1";
  if (!phases_.contains(key)) {
    // Models come and go, and one that has gone should not keep a newcomer out for good.
    const bool is_crowded =
        phases_.size() >= kMostPhases || layers_ + kMostLayersOfPhase > kMostLayers;
    std::erase_if(phases_, [&](const auto& entry) {
      const bool goes = is_crowded && MonotonicNow() - entry.second.last_seen > kLongIdle;
      if (goes) layers_ -= entry.second.layers.size();
      return goes;
    });
    if (phases_.size() >= kMostPhases) key = {kOther, ""};
  }
  const bool is_other = key.model == kOther;
  Phase& phase = phases_[std::move(key)];
  phase.last_seen = MonotonicNow();
  phase.pools_layers = is_other;
  return phase;
}

void Metrics::AddRows(const std::vector<Row>& rows, const Graph& graph, Phase& phase) {
  std::vector<const Row*> by_cost;
  by_cost.reserve(rows.size());
  for (const Row& row : rows) by_cost.push_back(&row);
  std::ranges::stable_sort(by_cost, std::greater<>(), &Row::total);
  for (const Row* row : by_cost) {
    const bool is_layer = row->kind == StepKind::kLayer;
    LayerKey key{LabelOf(row->id), LabelOf(row->name), LabelOf(row->type),
                 LabelOf(is_layer ? graph.nodes[row->layers.front()].facts.module : ""),
                 std::string(KindOfTime(*row))};
    const bool is_full =
        phase.pools_layers || phase.layers.size() >= kMostLayersOfPhase || layers_ >= kMostLayers;
    if (is_full && !phase.layers.contains(key)) key = {kOther, kOther, "", "", key.time};
    const auto [layer, is_new] = phase.layers.try_emplace(std::move(key));
    if (is_new) ++layers_;
    layer->second.time += row->total();
    layer->second.calls += row->calls;
  }
}

Status Metrics::Add(const Profile& profile) {
  OPLINE_LET(selections, Select(profile, {}, true));
  const CounterTable counters = ListCounters(profile);
  Pass pass(profile, *selections);
  std::vector<std::pair<const Selection*, std::unique_ptr<RowBuilder>>> builders;
  for (const Selection& selection : selections->list) {
    if (selection.runs.empty()) continue;
    builders.emplace_back(&selection,
                          MakeRowBuilder(profile, selections->census, selection, counters, {}));
    pass.Feed(selection, *builders.back().second);
  }
  OPLINE_TRY(pass.Run());
  for (const auto& [selection, builder] : builders) {
    const Run first = profile.runs[selection->runs.front()];
    Phase& phase = PhaseOf(profile, first);
    for (const RunId id : selection->runs) AddRun(profile.runs[id], phase);
    AddRows(builder->Finish(), profile.models[first.model].graph, phase);
  }
  return {};
}

}  // namespace opline::live
