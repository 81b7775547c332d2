#include "analysis/series.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/memory.h"

namespace opline {

std::vector<Series> BuildSeries(const Profile& profile, const CounterTable& counters) {
  std::vector<Series> all;
  if (!profile.held.memory.empty()) {
    Series& memory = all.emplace_back(Series{"Memory in use", "bytes", true, {}});
    const std::vector<std::uint64_t> bytes = BytesInUse(profile);
    for (std::size_t i = 0; i < bytes.size(); ++i)
      memory.points.push_back({profile.held.memory[i].time, static_cast<double>(bytes[i])});
  }
  // An instrument's value for a step and that for a run are not of one kind.
  using Key = std::pair<std::size_t, std::optional<Counter::Level>>;
  std::map<Key, std::vector<Point>> by_counter;
  for (const CounterValue& sample : profile.held.counter_values) {
    const std::optional<std::size_t> position = counters.positions[sample.counter];
    if (position && sample.time && std::isfinite(sample.value) &&
        sample.around != Counter::Level::kRecording)
      by_counter[{*position, sample.around}].push_back({*sample.time, sample.value});
  }
  for (auto& [key, points] : by_counter) {
    const CounterSummary& summary = counters.summaries[key.first];
    std::string name = summary.key;
    if (key.second) name += key.second == Counter::Level::kRun ? ", by run" : ", by step";
    std::stable_sort(points.begin(), points.end(),
                     [](const Point& a, const Point& b) { return a.time < b.time; });
    all.push_back({name, summary.counter->unit, summary.counter->absolute, std::move(points)});
  }
  return all;
}

std::vector<Point> Thin(std::span<const Point> points, std::size_t most) {
  if (points.size() <= most) return {points.begin(), points.end()};
  const std::size_t stretches = std::max<std::size_t>(most / 2, 2) - 1;
  std::vector<Point> kept = {points.front()};
  const std::span inner = points.subspan(1, points.size() - 2);
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::size_t begin = i * inner.size() / stretches;
    const std::span stretch = inner.subspan(begin, (i + 1) * inner.size() / stretches - begin);
    if (stretch.empty()) continue;
    const auto [low, high] =
        std::minmax_element(stretch.begin(), stretch.end(),
                            [](const Point& a, const Point& b) { return a.value < b.value; });
    kept.push_back(*std::min(low, high));
    if (low != high) kept.push_back(*std::max(low, high));
  }
  kept.push_back(points.back());
  return kept;
}

}  // namespace opline
