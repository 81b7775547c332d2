#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "kit/hook/safe_reader.h"

namespace opline::onnxruntime {

// Maps the runtime's step objects to our ids. One thread uses it at a time.
//
// It is read for every step executed, and a cache miss costs more than reading the clock. So each
// entry remembers which came next, and a run that repeats the last one reads memory in order.
class StepTable {
 public:
  struct Entry {
    Address step = 0;
    opline_id id = 0;  // 0 if the step is new.
    std::uint32_t next : 31 = 0;
    std::uint32_t chained : 1 = 0;
  };

  // Call it first. A table that is only moved into need not allocate.
  void Reset() {
    entries_.assign(1, {});
    index_ = std::make_unique<Index>();
  }

  // The entry is valid until the next call.
  Entry& Visit(Address step) {
    current_ = entries_[expected_].step == step ? expected_ : LookUp(step);
    expected_ = entries_[current_].next;
    __builtin_prefetch(&entries_[expected_]);
    return entries_[current_];
  }

 private:
  struct Index {
    // It grows between steps, where many small blocks would scatter the runtime's own.
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_map<Address, std::uint32_t> positions{&memory};
  };

  [[gnu::noinline]] std::uint32_t LookUp(Address step) {
    const auto [position, is_new] = index_->positions.try_emplace(step, entries_.size());
    if (is_new) entries_.push_back({step});
    entries_[current_].next = position->second;
    return position->second;
  }

  std::vector<Entry> entries_;
  std::uint32_t current_ = 0;
  std::uint32_t expected_ = 0;
  std::unique_ptr<Index> index_;
};

}  // namespace opline::onnxruntime
