#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace opline::ort {

// Maps the runtime's step objects to our ids. It is read once for every step executed, so it is a
// flat table with no lock: one thread uses it at a time.
class StepTable {
 public:
  struct Entry {
    const void* step = nullptr;
    opline_id id = 0;  // 0 if the step is new.
    // The next step of its graph always follows at once, so one reading of the clock serves both.
    bool chained = false;
  };

  const Entry& Find(const void* step) const { return entries_[Position(step)]; }

  void Set(const Entry& entry) {
    if (Find(entry.step).step == nullptr && 2 * ++count_ > entries_.size()) {
      --shift_;
      for (const Entry& old : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
        if (old.step != nullptr) entries_[Position(old.step)] = old;
      }
    }
    entries_[Position(entry.step)] = entry;
  }

 private:
  // Of the step's entry, or of the empty one where it would go.
  std::size_t Position(const void* step) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    std::size_t i = reinterpret_cast<std::uintptr_t>(step) * kGoldenRatio >> shift_;
    while (entries_[i].step != step && entries_[i].step != nullptr) {
      i = (i + 1) & (entries_.size() - 1);
    }
    return i;
  }

  std::vector<Entry> entries_ = std::vector<Entry>(64);
  int shift_ = 64 - 6;
  std::size_t count_ = 0;
};

}  // namespace opline::ort
