#include "analysis/overhead.h"

#include <algorithm>

namespace opline {

std::optional<Overhead> MeasureOverhead(const LatencySamples& samples) {
  const auto numbers = [](const std::vector<Nanos>& times) {
    std::vector<double> values;
    values.reserve(times.size());
    for (const Nanos time : times)
      values.push_back(std::max(static_cast<double>(time.count()), 1.0));
    return values;
  };
  const std::vector<double> profiled = numbers(samples.profiled);
  const std::vector<double> unprofiled = numbers(samples.unprofiled);
  const std::optional<Stats> with = Summarize(profiled);
  const std::optional<Stats> without = Summarize(unprofiled);
  if (!with || !without) return std::nullopt;
  Overhead overhead{.ratio = with->median / without->median,
                    .profiled_ns = with->median,
                    .unprofiled_ns = without->median,
                    .samples = std::min(profiled.size(), unprofiled.size()),
                    .interleaved = samples.paired};
  if (!samples.paired) return overhead;
  // Neighbouring runs share the machine's mood, so their ratio is free of its drift.
  std::vector<double> ratios(overhead.samples);
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = profiled[i] / unprofiled[i];
  overhead.ratio = Summarize(ratios).value_or(Stats()).median;
  overhead.interval = MedianInterval(ratios);
  return overhead;
}

}  // namespace opline
