#include "analysis/distribution.h"

#include <algorithm>

namespace opline {

std::uint8_t DurationHistogram::AddOctave() {
  counts_.reserve(counts_.size() + kOctave);
  counts_.resize(counts_.size() + kOctave);
  return static_cast<std::uint8_t>(counts_.size() / kOctave);
}

// In rising order, for as long as `visit` returns true.
void DurationHistogram::ForEachBucket(const auto& visit) const {
  for (std::uint32_t octave = 0; octave < places_.size(); ++octave) {
    for (std::uint32_t i = 0; places_[octave] != 0 && i < kOctave; ++i) {
      if (!visit(octave * kOctave + i, counts_[(places_[octave] - 1) * kOctave + i])) return;
    }
  }
}

void DurationHistogram::Add(const DurationHistogram& other) {
  other.ForEachBucket([&](std::uint32_t bucket, std::uint64_t count) {
    CountOf(bucket) += count;
    return true;
  });
  count_ += other.count_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  sum_ += other.sum_;
  squares_ += other.squares_;
}

double DurationHistogram::AtRank(std::uint64_t rank, std::uint64_t zeros) const {
  if (rank < zeros) return 0;
  if (rank == zeros) return static_cast<double>(min_);
  if (rank + 1 >= zeros + count_) return static_cast<double>(max_);
  std::uint64_t reached = zeros;
  std::uint32_t found = 0;
  ForEachBucket([&](std::uint32_t bucket, std::uint64_t count) {
    found = bucket;
    return (reached += count) <= rank;
  });
  return static_cast<double>(std::clamp(MiddleOfBucket(found), min_, max_));
}

std::optional<Stats> DurationHistogram::Summarize(std::uint64_t zeros) const {
  const std::uint64_t count = count_ + zeros;
  if (count == 0) return std::nullopt;
  const auto percentile = [&](double fraction) {
    const double position = fraction * static_cast<double>(count - 1);
    const auto below = static_cast<std::uint64_t>(position);
    return std::lerp(AtRank(below, zeros), AtRank(std::min(below + 1, count - 1), zeros),
                     position - std::floor(position));
  };
  Stats stats{.mean = static_cast<double>(sum_) / static_cast<double>(count),
              .median = percentile(0.5),
              .min = AtRank(0, zeros),
              .max = static_cast<double>(max_),
              .p90 = percentile(0.9),
              .p99 = percentile(0.99)};
  if (count == 1) return stats;
  const __uint128_t whole_part = squares_ - sum_ * sum_ / count;
  const double deviations = static_cast<double>(whole_part) -
                            static_cast<double>(sum_ * sum_ % count) / static_cast<double>(count);
  stats.stddev = std::sqrt(std::max(deviations, 0.0) / static_cast<double>(count - 1));
  return stats;
}

void Distribution::Add(const Distribution& other) {
  if (histogram_ && other.histogram_) histogram_->Add(*other.histogram_);
  each_.insert(each_.end(), other.each_.begin(), other.each_.end());
}

std::optional<Stats> Distribution::Summarize() const {
  return histogram_ ? histogram_->Summarize() : opline::Summarize(each_);
}

double Distribution::AtRank(std::uint64_t rank) const {
  if (histogram_) return histogram_->AtRank(rank);
  std::vector<double> values = each_;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace opline
