#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/files.h"

namespace opline {

// Bytes that take at most 2 MiB of memory. Past that they lie in a nameless temporary file, of
// which only the parts last used are mapped in. Where no such file can be had, they stay in memory.
class SpillBuffer {
 public:
  // No access may cross a multiple of this, but for the few bytes of one item.
  static constexpr std::size_t kRegionBytes = 128 << 10;

  // Whether one of this thread's has had to stay in memory since the last call.
  static bool TakeFallback();

  // New bytes are 0. Earlier pointers are no longer valid.
  void Grow(std::size_t size) {
    if (size > capacity_) Reserve(size);
  }
  // Any thread may read at once. A pointer stays valid even when its region is no longer mapped in.
  char* At(std::size_t offset) const {
    if (file_ && file_->Slot(offset).load(std::memory_order_relaxed) != offset / kRegionBytes)
      file_->Enter(offset, capacity_);
    return data_ + offset;
  }

 private:
  static constexpr std::size_t kRegions = 16;

  struct File {
    std::atomic<std::size_t>& Slot(std::size_t offset) {
      return regions[offset / kRegionBytes % kRegions];
    }
    void Enter(std::size_t offset, std::size_t capacity);

    UniqueFd fd;
    Mapping mapping;
    std::array<std::atomic<std::size_t>, kRegions> regions{};
  };

  void Reserve(std::size_t size);
  bool GrowFile(std::size_t capacity);

  std::vector<char> memory_;
  std::unique_ptr<File> file_;
  char* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace opline
