#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include "base/id_vector.h"
#include "base/spill_buffer.h"

// Lists that grow with the length of a recording, in memory that does not. They are quick as long
// as one access lies near the last.
namespace opline {

template <typename List, typename Index>
struct SpillIterator {
  List* list;
  std::size_t position;
  decltype(auto) operator*() const { return (*list)[static_cast<Index>(position)]; }
  void operator++() { ++position; }
  bool operator==(const SpillIterator&) const = default;
};

// As IdVector.
template <typename Id, typename T>
class SpillVector {
  static_assert(std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>);

 public:
  // Every byte of the new items is 0.
  void GrowTo(std::size_t size) {
    size_ = std::max(size_, size);
    bytes_.Grow(size_ * sizeof(T));
  }
  Id Add(const T item) {
    GrowTo(size_ + 1);
    new (bytes_.At((size_ - 1) * sizeof(T))) T(item);
    return static_cast<Id>(size_ - 1);
  }
  T& operator[](Id id) { return *At(id); }
  const T& operator[](Id id) const { return *At(id); }

  typename IdVector<Id, T>::IdRange ids() const { return {size_}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  SpillIterator<SpillVector, Id> begin() { return {this, 0}; }
  SpillIterator<SpillVector, Id> end() { return {this, size_}; }
  SpillIterator<const SpillVector, Id> begin() const { return {this, 0}; }
  SpillIterator<const SpillVector, Id> end() const { return {this, size_}; }

 private:
  T* At(Id id) const {
    return reinterpret_cast<T*>(bytes_.At(static_cast<std::size_t>(id) * sizeof(T)));
  }

  SpillBuffer bytes_;
  std::size_t size_ = 0;
};

// One of many lists that grow side by side. They share a store, which each fills a block at a time.
template <typename T>
class SpillList {
 public:
  using Store = SpillVector<std::size_t, T>;

  SpillList() = default;
  explicit SpillList(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  void push_back(const T& item) {
    if (tail_.size() == kBlock) {
      if (!store_) store_ = std::make_shared<Store>();
      blocks_.push_back({store_->size(), tail_.front()});
      for (const T& held : tail_) store_->Add(held);
      tail_.clear();
    }
    tail_.push_back(item);
  }
  T operator[](std::size_t i) const {
    return i / kBlock < blocks_.size() ? (*store_)[blocks_[i / kBlock].start + i % kBlock]
                                       : tail_[i % kBlock];
  }
  // As std::partition_point, but it reads only one block of the store.
  std::size_t PartitionPoint(const auto& is_before) const {
    const auto block = std::partition_point(blocks_.begin(), blocks_.end(),
                                            [&](const Block& one) { return is_before(one.first); });
    const auto blocks_before = static_cast<std::size_t>(block - blocks_.begin());
    std::size_t low = blocks_before == 0 ? 0 : (blocks_before - 1) * kBlock;
    std::size_t high = block == blocks_.end() ? size() : blocks_before * kBlock;
    while (low < high) {
      const std::size_t middle = (low + high) / 2;
      is_before((*this)[middle]) ? low = middle + 1 : high = middle;
    }
    return low;
  }

  std::size_t size() const { return blocks_.size() * kBlock + tail_.size(); }
  bool empty() const { return tail_.empty(); }
  T front() const { return (*this)[0]; }
  T back() const { return tail_.back(); }
  SpillIterator<const SpillList, std::size_t> begin() const { return {this, 0}; }
  SpillIterator<const SpillList, std::size_t> end() const { return {this, size()}; }

 private:
  static constexpr std::size_t kBlock = 512;

  struct Block {
    std::size_t start;
    T first;
  };

  std::shared_ptr<Store> store_;
  std::vector<Block> blocks_;
  std::vector<T> tail_;
};

}  // namespace opline
