#pragma once

#include <set>
#include <unordered_map>

#include "replay/chunk_index.h"

namespace opline::replay {

// A process's id for something, with the process.
inline std::uint64_t SourceKey(format::SourceId source, std::uint32_t id) {
  return std::uint64_t{source} << 32 | id;
}
inline format::SourceId SourceOfKey(std::uint64_t key) {
  return static_cast<format::SourceId>(key >> 32);
}
inline std::uint32_t IdOfKey(std::uint64_t key) { return static_cast<std::uint32_t>(key); }

// Forked workers that describe one model alike share it. A pool is known by its first member's
// model, layers and steps, whose keys stand for those of the others.
class Pools {
 public:
  // Models whose first member's key is in `apart` are not pooled. The process `leading_pid` is the
  // first member wherever it is one.
  Pools(const std::vector<DescriptionBatch>& batches, const std::set<std::uint64_t>& apart,
        std::optional<std::size_t> leading_pid);

  std::uint64_t Shared(format::SourceId source, std::uint32_t id) const {
    const auto found = shared_.find(SourceKey(source, id));
    return found == shared_.end() ? SourceKey(source, id) : found->second;
  }
  bool IsCopy(format::SourceId source, std::uint32_t id) const {
    return shared_.contains(SourceKey(source, id));
  }
  // The keys of the models that several workers share.
  const std::set<std::uint64_t>& models() const { return models_; }

 private:
  std::unordered_map<std::uint64_t, std::uint64_t> shared_;
  std::set<std::uint64_t> models_;
};

}  // namespace opline::replay
