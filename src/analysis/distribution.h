#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/statistics.h"
#include "base/log_buckets.h"
#include "profile/profile.h"

namespace opline {

// Whether so many values may all be kept. Past that, percentiles come from a histogram. A profile
// that holds its events has room for them anyway.
inline bool CanKeepEach(const Profile& profile, std::uint64_t values) {
  constexpr std::uint64_t kMostKept = 2'000'000;
  return !profile.source || values <= kMostKept;
}

// Durations, in memory that does not grow with their number. Its percentiles are within
// kBucketError, and the rest of its statistics are exact.
class DurationHistogram {
 public:
  void Add(Nanos duration) {
    const std::int64_t ns = std::max<std::int64_t>(duration.count(), 0);
    ++CountOf(BucketOf(ns));
    ++count_;
    min_ = std::min(min_, ns);
    max_ = std::max(max_, ns);
    sum_ += static_cast<std::uint64_t>(ns);
    squares_ +=
        static_cast<__uint128_t>(static_cast<std::uint64_t>(ns)) * static_cast<std::uint64_t>(ns);
  }
  void Add(const DurationHistogram& other);
  std::uint64_t count() const { return count_; }
  // Both describe its durations together with a number of zeros.
  std::optional<Stats> Summarize(std::uint64_t zeros = 0) const;
  double AtRank(std::uint64_t rank, std::uint64_t zeros = 0) const;

 private:
  static constexpr std::uint32_t kOctave = 1 << kBucketBits;

  std::uint64_t& CountOf(std::uint32_t bucket) {
    std::uint8_t& place = places_[bucket / kOctave];
    if (place == 0) place = AddOctave();
    return counts_[(place - 1) * kOctave + bucket % kOctave];
  }
  std::uint8_t AddOctave();
  void ForEachBucket(const auto& visit) const;

  // Only the octaves that are used have counts. A place counts from 1, and 0 is none.
  std::array<std::uint8_t, 64> places_{};
  std::vector<std::uint64_t> counts_;
  std::uint64_t count_ = 0;
  std::int64_t min_ = INT64_MAX;
  std::int64_t max_ = 0;
  // Whole numbers, so that the order of the durations plays no part.
  __uint128_t sum_ = 0;
  __uint128_t squares_ = 0;
};

// Durations, each of them kept or else in a histogram.
class Distribution {
 public:
  explicit Distribution(bool keeps_each) {
    if (!keeps_each) histogram_.emplace();
  }

  void Add(Nanos duration) {
    histogram_ ? histogram_->Add(duration) : each_.push_back(static_cast<double>(duration.count()));
  }
  void Add(const Distribution& other);  // It must be kept in the same way.
  std::uint64_t count() const { return histogram_ ? histogram_->count() : each_.size(); }
  std::optional<Stats> Summarize() const;
  // From 0, in rising order. There must be such a rank.
  double AtRank(std::uint64_t rank) const;

 private:
  std::vector<double> each_;
  std::optional<DurationHistogram> histogram_;
};

}  // namespace opline
