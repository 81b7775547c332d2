#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace opline {

// A map from texts that outlive it, for the names of a large graph. std::unordered_map follows
// several pointers for each lookup, and each misses the cache once there are tens of thousands of
// names. Here only one small table is read at random. An insertion may move the values.
template <typename T>
class TextMap {
 public:
  void Reserve(std::size_t count) {
    items_.reserve(count);
    if (!HasRoomFor(count)) Rehash(std::bit_ceil(count + count / 3 + 2));
  }

  // Null if it is absent.
  T* Find(std::string_view text) {
    const std::uint32_t item = slots_.empty() ? 0 : slots_[SlotOf(text, HashOf(text))].item;
    return item == 0 ? nullptr : &items_[item - 1].second;
  }
  const T* Find(std::string_view text) const { return const_cast<TextMap*>(this)->Find(text); }

  // The text's value, which is `value` if it had none.
  T& Insert(std::string_view text, T value) {
    if (!HasRoomFor(items_.size() + 1)) Rehash(std::max<std::size_t>(2 * slots_.size(), 8));
    const std::uint32_t hash = HashOf(text);
    Slot& slot = slots_[SlotOf(text, hash)];
    if (slot.item == 0) {
      items_.emplace_back(text, std::move(value));
      slot = {hash, static_cast<std::uint32_t>(items_.size())};
    }
    return items_[slot.item - 1].second;
  }
  T& operator[](std::string_view text) { return Insert(text, T()); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t item = 0;  // Counted from 1, as 0 marks a free slot.
  };

  bool HasRoomFor(std::size_t count) const { return 4 * count <= 3 * slots_.size(); }

  static std::uint32_t HashOf(std::string_view text) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
  }

  // The text's slot, or the free one that it would take.
  std::size_t SlotOf(std::string_view text, std::uint32_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.item == 0 || (slot.hash == hash && items_[slot.item - 1].first == text)) return at;
    }
  }

  void Rehash(std::size_t size) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(size))) {
      if (slot.item == 0) continue;
      std::size_t at = slot.hash & (size - 1);
      while (slots_[at].item != 0) at = (at + 1) & (size - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_;  // A power of two, and never full.
  std::vector<std::pair<std::string_view, T>> items_;
};

}  // namespace opline
