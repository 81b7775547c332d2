#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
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

// The blocks that are allocated and not yet released.
class LiveBlocks {
 public:
  struct Block {
    std::uint64_t bytes;
    NameId label;
  };

  // Returns the block that was at the event's address, if any was.
  std::optional<Block> Apply(const MemoryEvent& event);
  std::uint64_t bytes() const { return bytes_; }

 private:
  IdMap<std::uint32_t, std::unordered_map<std::uint64_t, Block>> by_process_;
  std::uint64_t bytes_ = 0;
};

class MemoryTracker {
 public:
  explicit MemoryTracker(const Profile& profile) : profile_(profile) {}

  void Add(const Window& window);
  std::optional<MemorySummary> Finish() const;

 private:
  struct Amount {
    std::int64_t blocks = 0;
    std::uint64_t bytes = 0;
  };
  // What it held at a peak is saved when it first changes after that.
  struct Label {
    Amount now;
    Amount saved;
    std::uint64_t saved_for_peak = 0;
  };

  void Add(const MemoryEvent& event);
  Amount& Change(NameId label);

  const Profile& profile_;
  std::optional<MemorySummary> summary_;
  LiveBlocks blocks_;
  IdMap<NameId, Label> labels_;
  std::uint64_t peaks_ = 0;
  std::map<std::string, std::size_t> section_by_name_;
  std::optional<std::size_t> section_;
};

}  // namespace opline
