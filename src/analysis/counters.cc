#include "analysis/counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/counter_names.h"
#include "base/strings.h"

namespace opline {
namespace {

using Level = Counter::Level;

void AssignKeys(const Profile& profile, CounterTable& table) {
  std::map<std::string, std::set<std::pair<std::string, std::string>>> owners;
  for (const Counter& counter : profile.counters) {
    if (counter.selected) owners[counter.name].emplace(counter.backend, counter.category);
  }
  std::map<std::string, std::size_t> by_key;
  for (const Counter& counter : profile.counters) {
    std::optional<std::size_t> position;
    if (counter.selected) {
      std::string key = counter.name;
      if (owners[key].size() > 1 && !counter.around)
        key = fmt::format("{}{}/{}", counter.backend.empty() ? "" : counter.backend + "/",
                          counter.category, key);
      if (counter.core) key += fmt::format("[{}]", *counter.core);
      const auto [entry, is_new] = by_key.try_emplace(key, table.summaries.size());
      if (is_new) table.summaries.push_back({&counter, key, counter.around == Level::kStep});
      position = entry->second;
    }
    table.positions.Add(position);
  }
}

void WarnOfUnmatchedNames(const Profile& profile, CounterTable& table) {
  const auto wanted = profile.properties.find("counters");
  if (wanted == profile.properties.end()) return;
  std::set<std::string> offered;
  for (const Counter& counter : profile.counters) {
    if (!counter.around) offered.insert(counter.name);
  }
  for (const std::string_view word : Split(wanted->second, ",")) {
    const auto matches = [&](const Counter& counter) {
      return !counter.around && SelectsCounter(word, counter);
    };
    if (std::any_of(profile.counters.begin(), profile.counters.end(), matches)) continue;
    table.warnings.push_back(offered.empty()
                                 ? "--counters chose nothing, as no backend offers counters; "
                                   "--instruments has the processor's"
                                 : fmt::format("no backend has the counter '{}'; there are: {}",
                                               word, Join(offered, ", ")));
    if (offered.empty()) return;
  }
}

}  // namespace

void Tally::Add(const Tally& other) {
  if (other.count == 0) return;
  min = count == 0 ? other.min : std::min(min, other.min);
  max = count == 0 ? other.max : std::max(max, other.max);
  sum += other.sum;
  count += other.count;
}

std::optional<double> Tally::Value(bool absolute) const {
  if (count == 0 || !std::isfinite(sum)) return std::nullopt;
  return absolute ? max : sum;
}

CounterTable ListCounters(const Profile& profile) {
  CounterTable table;
  AssignKeys(profile, table);
  return table;
}

void CounterTallies::Add(const CounterValue& value) {
  const std::optional<std::size_t> position = counters_.positions[value.counter];
  if (!position) return;
  Values& values = values_[*position];
  (value.around ? values.by_level[static_cast<std::size_t>(*value.around)] : values.of_backend)
      .Add(value.value);
  if (value.place.step) values.has_steps = true;
}

void CounterTallies::AddCounterValue(const CounterValue& value, std::uint32_t /*run*/) {
  if (value.place.run != kNoRun) Add(value);
}

void CounterTallies::AddThoseOutsideRuns(const Window& window) {
  for (const CounterValue& value : window.counter_values) {
    if (value.place.run == kNoRun) Add(value);
  }
}

CounterTable CounterTallies::Finish(const Profile& profile, const Selection& selection,
                                    const CounterTallies& outside_runs) const {
  CounterTable table{.summaries = counters_.summaries};
  const Level level = selection.has_runs ? Level::kRun : Level::kStep;
  std::set<std::size_t> seen_by_step;
  for (const CounterTallies* tallies : {this, &outside_runs}) {
    for (const auto& [position, values] : tallies->values_) {
      CounterSummary& summary = table.summaries[position];
      summary.recording.Add(values.by_level[static_cast<std::size_t>(Level::kRecording)]);
      summary.samples.Add(values.of_backend);
      summary.samples.Add(values.by_level[static_cast<std::size_t>(level)]);
      if (values.has_steps) seen_by_step.insert(position), summary.by_step = true;
    }
  }
  std::map<std::string, std::vector<std::string>> by_problem;
  for (std::size_t i = 0; i < table.summaries.size(); ++i) {
    const CounterSummary& summary = table.summaries[i];
    const bool has_values = summary.samples.count + summary.recording.count > 0;
    std::string problem = summary.counter->unavailable;
    if (problem.empty() && !has_values) problem = "no value was recorded";
    if (problem.empty() && !std::isfinite(summary.samples.sum)) {
      problem = "it could not be read every time; with hardware counters, choose fewer at once";
    }
    if (problem.empty() && summary.by_step && !seen_by_step.contains(i) &&
        !selection.runs.empty()) {
      problem = "it cannot be read around steps that were reported afterwards";
    }
    if (!problem.empty()) by_problem[problem].push_back(summary.key);
  }
  for (const auto& [problem, keys] : by_problem) {
    table.warnings.push_back(fmt::format("{} unavailable: {}", Join(keys, ", "), problem));
  }
  WarnOfUnmatchedNames(profile, table);
  return table;
}

}  // namespace opline
