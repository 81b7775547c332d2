#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace opline {

// A vector that only its own kind of id can index.
template <typename Id, typename T>
class IdVector {
 public:
  struct IdIterator {
    std::size_t position;
    Id operator*() const { return static_cast<Id>(position); }
    void operator++() { ++position; }
    bool operator==(const IdIterator&) const = default;
  };
  struct IdRange {
    std::size_t size;
    IdIterator begin() const { return {0}; }
    IdIterator end() const { return {size}; }
  };

  IdVector() = default;
  explicit IdVector(std::size_t size, const T& value = T()) : items_(size, value) {}

  void reserve(std::size_t size) { items_.reserve(size); }
  Id Add(T item) {
    items_.push_back(std::move(item));
    return static_cast<Id>(items_.size() - 1);
  }
  decltype(auto) operator[](Id id) { return items_[static_cast<std::size_t>(id)]; }
  decltype(auto) operator[](Id id) const { return items_[static_cast<std::size_t>(id)]; }

  IdRange ids() const { return {items_.size()}; }
  std::size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  std::vector<T> items_;
};

}  // namespace opline
