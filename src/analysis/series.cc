#include "analysis/series.h"

#include <array>
#include <cmath>

namespace opline {
namespace {

constexpr SeriesReader::Id kMemorySeries = 0;
// An instrument's value for a step and that for a run are not of one kind.
constexpr std::array kSeriesSuffixes = {"", ", by run", ", by step"};

}  // namespace

void SeriesReader::Read(const Window& window, const OnPoint& on_point) {
  for (const MemoryEvent& event : window.memory) {
    blocks_.Apply(event);
    on_point(kMemorySeries, {event.time, static_cast<double>(blocks_.bytes())});
  }
  for (const CounterValue& value : window.counter_values) {
    const std::optional<std::size_t> position = counters_.positions[value.counter];
    if (!position || !value.time || !std::isfinite(value.value) ||
        value.around == Counter::Level::kRecording)
      continue;
    const std::size_t suffix = !value.around ? 0 : (value.around == Counter::Level::kRun ? 1 : 2);
    on_point(1 + *position * kSeriesSuffixes.size() + suffix, {*value.time, value.value});
  }
}

Series SeriesReader::Describe(Id series) const {
  if (series == kMemorySeries) return {"Memory in use", "bytes", true};
  const CounterSummary& summary = counters_.summaries[(series - 1) / kSeriesSuffixes.size()];
  return {summary.key + kSeriesSuffixes[(series - 1) % kSeriesSuffixes.size()],
          summary.counter->unit, summary.counter->absolute};
}

}  // namespace opline
