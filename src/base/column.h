#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/units.h"

// Lists of many millions of small values.
namespace opline {

template <typename List>
struct ColumnIterator {
  const List* list;
  std::size_t position;
  auto operator*() const { return (*list)[position]; }
  void operator++() { ++position; }
  bool operator==(const ColumnIterator&) const = default;
};

// It grows without moving or doubling, and is faster to index than a deque.
template <typename T>
class Column {
 public:
  void push_back(T value) {
    if (size_ % kShort == 0) MakeRoom();
    blocks_.back().push_back(value);
    ++size_;
  }
  T& operator[](std::size_t i) { return blocks_[i / kBlock][i % kBlock]; }
  T operator[](std::size_t i) const { return blocks_[i / kBlock][i % kBlock]; }

  std::size_t size() const { return size_; }
  ColumnIterator<Column> begin() const { return {this, 0}; }
  ColumnIterator<Column> end() const { return {this, size_}; }

 private:
  static constexpr std::size_t kShort = 1 << 12;
  static constexpr std::size_t kBlock = 1 << 21;

  // Room that is never written is never paged in. Faults on small pages would take much of the
  // time of reading a long recording.
  [[gnu::noinline]] void MakeRoom() {
    if (size_ % kBlock == 0) blocks_.emplace_back();
    std::vector<T>& block = blocks_.back();
    if (size_ == 0 || block.capacity() >= kBlock) return;
    block.reserve(kBlock);
    constexpr std::size_t kHugePage = 2 << 20;
    char* const start = reinterpret_cast<char*>(block.data());
    const std::size_t skipped = kHugePage - reinterpret_cast<std::uintptr_t>(start) % kHugePage;
    madvise(start + skipped, kBlock * sizeof(T) - kHugePage, MADV_HUGEPAGE);
  }

  std::vector<std::vector<T>> blocks_;
  std::size_t size_ = 0;
};

// Four bytes for each duration, but for the few that are over four seconds.
class DurationColumn {
 public:
  void push_back(Nanos duration) {
    const bool fits = duration >= Nanos(0) && duration < Nanos(kElsewhere);
    if (!fits) long_.emplace(short_.size(), duration);
    short_.push_back(fits ? static_cast<std::uint32_t>(duration.count()) : kElsewhere);
  }
  Nanos operator[](std::size_t i) const {
    const std::uint32_t count = short_[i];
    return count != kElsewhere ? Nanos(count) : Long(i);
  }

  std::size_t size() const { return short_.size(); }
  ColumnIterator<DurationColumn> begin() const { return {this, 0}; }
  ColumnIterator<DurationColumn> end() const { return {this, size()}; }

 private:
  static constexpr std::uint32_t kElsewhere = UINT32_MAX;

  [[gnu::noinline, gnu::pure]] Nanos Long(std::size_t i) const { return long_.find(i)->second; }

  Column<std::uint32_t> short_;
  std::unordered_map<std::size_t, Nanos> long_;
};

}  // namespace opline
