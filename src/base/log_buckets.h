#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

// The buckets of a histogram of durations. The middle of a bucket is within 1% of all that is in
// it.
namespace opline {

inline constexpr int kBucketBits = 6;  // Each doubling has 2^6 buckets.
inline constexpr double kBucketError = 0.01;

// The duration must not be negative.
inline std::uint32_t BucketOf(std::int64_t duration) {
  const auto bits = static_cast<std::uint64_t>(duration);
  const int shift = std::max(63 - std::countl_zero(bits) - kBucketBits, 0);
  return static_cast<std::uint32_t>((bits >> shift) + (shift << kBucketBits));
}

inline std::int64_t MiddleOfBucket(std::uint32_t bucket) {
  const int shift = std::max(static_cast<int>(bucket >> kBucketBits) - 1, 0);
  return ((std::int64_t{bucket} - (shift << kBucketBits)) << shift) +
         (std::int64_t{1} << shift) / 2;
}

}  // namespace opline
