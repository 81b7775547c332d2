#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace opline {

// A map from ids or integers, for the loops that look one up for every event. It iterates in order
// of insertion, and an insertion moves the values.
template <typename Id, typename T>
class IdMap {
 public:
  T* Find(Id id) {
    const std::uint32_t slot = slots_.empty() ? 0 : slots_[SlotOf(id)];
    return slot == 0 ? nullptr : &items_[slot - 1].second;
  }
  const T* Find(Id id) const { return const_cast<IdMap*>(this)->Find(id); }
  // `make` gives the value of an id that has none. It may use the map.
  [[gnu::always_inline]] T& Get(Id id, const auto& make) {
    T* const found = Find(id);
    return found != nullptr ? *found : Insert(id, make);
  }
  [[gnu::always_inline]] T& operator[](Id id) {
    return Get(id, [] { return T(); });
  }
  void clear() {
    if (8 * items_.size() >= slots_.size()) {
      std::fill(slots_.begin(), slots_.end(), 0);
      return items_.clear();
    }
    // In reverse, so that each is found where it was put.
    for (; !items_.empty(); items_.pop_back()) slots_[SlotOf(items_.back().first)] = 0;
  }

  std::size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  // The id's slot, or the free one that it would take.
  std::size_t SlotOf(Id id) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    std::size_t slot = static_cast<std::uint64_t>(id) * kGoldenRatio >> shift_;
    while (slots_[slot] != 0 && items_[slots_[slot] - 1].first != id)
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  [[gnu::noinline]] T& Insert(Id id, const auto& make) {
    T value = make();
    items_.emplace_back(id, std::move(value));
    std::size_t unplaced = items_.size() - 1;
    if (2 * items_.size() > slots_.size()) {
      slots_.assign(std::size_t{1} << (64 - --shift_), 0);
      unplaced = 0;
    }
    for (; unplaced < items_.size(); ++unplaced)
      slots_[SlotOf(items_[unplaced].first)] = static_cast<std::uint32_t>(unplaced + 1);
    return items_.back().second;
  }

  std::vector<std::pair<Id, T>> items_;
  std::vector<std::uint32_t> slots_;  // A position in `items_` plus 1, or 0.
  int shift_ = 62;
};

}  // namespace opline
