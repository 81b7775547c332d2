#include "analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opline {

std::optional<Stats> Summarize(std::vector<double> samples, std::size_t zeros) {
  const std::size_t count = samples.size() + zeros;
  if (count == 0) return std::nullopt;
  // Ranks are asked for in rising order, so each search has less to look through.
  auto unsorted = samples.begin();
  const auto at = [&](std::size_t rank) {
    if (rank < zeros) return 0.0;
    const auto place = samples.begin() + static_cast<std::ptrdiff_t>(rank - zeros);
    if (place == unsorted) std::iter_swap(place, std::min_element(place, samples.end()));
    if (place > unsorted) std::nth_element(unsorted, place, samples.end());
    unsorted = std::max(unsorted, place + 1);
    return *place;
  };
  const auto percentile = [&](double fraction) {
    const double position = fraction * static_cast<double>(count - 1);
    const auto below = static_cast<std::size_t>(position);
    const double lower = at(below);
    return std::lerp(lower, at(std::min(below + 1, count - 1)), position - std::floor(position));
  };
  Stats stats{
      .mean = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(count),
      .min = at(0)};
  stats.median = percentile(0.5);
  stats.p90 = percentile(0.9);
  stats.p99 = percentile(0.99);
  stats.max = at(count - 1);
  double squares = static_cast<double>(zeros) * stats.mean * stats.mean;
  for (const double sample : samples) squares += (sample - stats.mean) * (sample - stats.mean);
  if (count > 1) stats.stddev = std::sqrt(squares / static_cast<double>(count - 1));
  return stats;
}

double Quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  const double position = fraction * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<std::size_t>(position)],
                   values[static_cast<std::size_t>(std::ceil(position))],
                   position - std::floor(position));
}

Histogram::Histogram(const Stats& values, std::size_t bins) : low(values.min), high(values.max) {
  const double fence = low + 3 * (values.p90 - low);
  if (fence > low) high = std::min(high, fence);
  if (high > low) counts.resize(bins);
}

void Histogram::Add(double value) {
  if (counts.empty()) return;
  const double bin = (value - low) / (high - low) * static_cast<double>(counts.size());
  ++(value > high
         ? beyond
         : counts[std::min(static_cast<std::size_t>(std::max(bin, 0.0)), counts.size() - 1)]);
}

std::optional<Interval> MedianInterval(std::vector<double> samples) {
  if (samples.size() < 6) return std::nullopt;
  std::sort(samples.begin(), samples.end());
  // The number of samples below the median is binomial. Its normal approximation, with the
  // continuity correction, says how many to cut from each end.
  const auto count = static_cast<double>(samples.size());
  const auto cut =
      static_cast<std::size_t>(std::max((count - 1.96 * std::sqrt(count) - 1) / 2, 0.0));
  return Interval{samples[cut], samples[samples.size() - 1 - cut]};
}

}  // namespace opline
