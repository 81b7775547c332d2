#include "analysis/distribution.h"

#include <algorithm>

namespace opline {

void DurationHistogram::Add(Nanos duration) {
  const std::int64_t ns = std::max<std::int64_t>(duration.count(), 0);
  const std::uint32_t bucket = BucketOf(ns), octave = bucket >> kBucketBits;
  if (octave >= octaves_.size()) octaves_.resize(octave + 1);
  if (!octaves_[octave]) octaves_[octave] = std::make_unique<Octave>();
  ++(*octaves_[octave])[bucket % (1 << kBucketBits)];
  ++count_;
  min_ = std::min(min_, ns);
  max_ = std::max(max_, ns);
  sum_ += static_cast<std::uint64_t>(ns);
  squares_ += static_cast<__uint128_t>(ns) * static_cast<std::uint64_t>(ns);
}

void DurationHistogram::Add(const DurationHistogram& other) {
  octaves_.resize(std::max(octaves_.size(), other.octaves_.size()));
  for (std::size_t octave = 0; octave < other.octaves_.size(); ++octave) {
    if (!other.octaves_[octave]) continue;
    if (!octaves_[octave]) octaves_[octave] = std::make_unique<Octave>();
    for (std::size_t i = 0; i < octaves_[octave]->size(); ++i)
      (*octaves_[octave])[i] += (*other.octaves_[octave])[i];
  }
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
  for (std::uint32_t octave = 0; octave < octaves_.size(); ++octave) {
    for (std::uint32_t i = 0; octaves_[octave] && i < octaves_[octave]->size(); ++i) {
      if ((reached += (*octaves_[octave])[i]) > rank)
        return static_cast<double>(
            std::clamp(MiddleOfBucket(octave << kBucketBits | i), min_, max_));
    }
  }
  return static_cast<double>(max_);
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
  const double deviations = static_cast<double>(squares_ - sum_ * sum_ / count) -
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
