#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace opline {

struct NamedBytes {
  std::string name;
  std::uint64_t bytes = 0;
};

// Over the whole recording and all its processes, since memory outlives runs.
struct MemorySummary {
  std::uint64_t peak = 0;
  std::optional<StepId> peak_step;
  std::vector<NamedBytes> at_peak;   // By label, largest first.
  std::vector<NamedBytes> sections;  // The peak from each annotation to the next.
  std::uint64_t live = 0;            // Never released.
  std::size_t allocations = 0;
  std::size_t unknown_releases = 0;
  std::size_t missed_releases = 0;  // The address was handed out again.
};

std::optional<MemorySummary> SummarizeMemory(const Profile& profile);
// After each of its memory events.
std::vector<std::uint64_t> BytesInUse(const Profile& profile);

}  // namespace opline
