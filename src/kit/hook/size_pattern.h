#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace opline::hook {

// The extents of many tensors follow from a few sizes, such as a batch and a length. This learns
// which: extents that have always been equal share an OPLINE_SIZE. Every list of extents that it is
// shown must be equally long.
class SizePattern {
 public:
  explicit SizePattern(std::span<const std::int64_t> first)
      : extents_(first.begin(), first.end()) {}

  // Finds the sizes that give these extents, and returns false if there are none.
  bool Fit(std::span<const std::int64_t> extents, std::vector<std::int64_t>& sizes) const;
  // Makes it fit these too. Past OPLINE_MAX_SIZES, extents become unknown.
  void Widen(std::span<const std::int64_t> extents);

  std::span<const std::int64_t> extents() const { return extents_; }

 private:
  std::vector<std::int64_t> extents_;
};

}  // namespace opline::hook
