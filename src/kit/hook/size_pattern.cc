#include "kit/hook/size_pattern.h"

#include <opline/opline.h>

#include <map>

#include "base/tensor_type.h"

namespace opline::hook {

// Sizes are numbered in order of their first use.
bool SizePattern::Fit(std::span<const std::int64_t> extents,
                      std::vector<std::int64_t>& sizes) const {
  sizes.clear();
  for (std::size_t i = 0; i < extents_.size(); ++i) {
    if (extents_[i] >= kUnknownExtent) {
      if (extents_[i] != extents[i] && extents_[i] != kUnknownExtent) return false;
      continue;
    }
    const auto size = static_cast<std::size_t>(OPLINE_SIZE(0) - extents_[i]);
    if (size == sizes.size()) sizes.push_back(extents[i]);
    if (sizes[size] != extents[i]) return false;
  }
  return true;
}

void SizePattern::Widen(std::span<const std::int64_t> extents) {
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> sizes;
  for (std::size_t i = 0; i < extents_.size(); ++i) {
    if (extents_[i] == extents[i] || extents_[i] == kUnknownExtent) continue;
    const std::int64_t size =
        sizes.try_emplace({extents_[i], extents[i]}, std::ssize(sizes)).first->second;
    extents_[i] = size < OPLINE_MAX_SIZES ? OPLINE_SIZE(size) : kUnknownExtent;
  }
}

}  // namespace opline::hook
