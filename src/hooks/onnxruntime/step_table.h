#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace opline::ort {

// Maps the runtime's step objects to our ids. One thread uses it at a time.
//
// It is read for every step executed, and a cache miss costs more than reading the clock. So each
// entry remembers which came next, and a run that repeats the last one reads memory in order.
class StepTable {
 public:
  struct Entry {
    const void* step = nullptr;
    opline_id id = 0;  // 0 if the step is new.
    std::uint32_t next : 31 = 0;
    std::uint32_t chained : 1 = 0;
  };

  // Call it first. A table that is only moved into need not allocate.
  void Reset() { entries_.assign(1, {}); }

  // The entry is valid until the next call.
  Entry& Visit(const void* step) {
    current_ = entries_[expected_].step == step ? expected_ : LookUp(step);
    expected_ = entries_[current_].next;
    __builtin_prefetch(&entries_[expected_]);
    return entries_[current_];
  }

 private:
  [[gnu::noinline]] std::uint32_t LookUp(const void* step) {
    const auto [position, is_new] = positions_.try_emplace(step, entries_.size());
    if (is_new) entries_.push_back({step});
    entries_[current_].next = position->second;
    return position->second;
  }

  std::vector<Entry> entries_;
  std::uint32_t current_ = 0;
  std::uint32_t expected_ = 0;
  std::unordered_map<const void*, std::uint32_t> positions_;
};

}  // namespace opline::ort
