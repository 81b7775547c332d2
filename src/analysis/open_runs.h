#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace opline {

// Something kept for each run until it finishes. `State` has a member function `clear`, and is used
// again, so that a run allocates nothing.
template <typename State>
class OpenRuns {
 public:
  State& operator[](std::uint32_t run) {
    if (last_ != nullptr && last_->first == run) return last_->second;
    auto found = open_.lower_bound(run);
    if (found == open_.end() || found->first != run) {
      if (spare_.empty()) {
        found = open_.emplace_hint(found, run, State());
      } else {
        spare_.back().key() = run;
        found = open_.insert(found, std::move(spare_.back()));
        spare_.pop_back();
      }
    }
    last_ = &*found;
    return last_->second;
  }

  // Calls `finish` with the run and its state, if it has any.
  void Finish(std::uint32_t run, const auto& finish) {
    auto node = open_.extract(run);
    if (!node) return;
    last_ = nullptr;
    finish(run, node.mapped());
    node.mapped().clear();
    spare_.push_back(std::move(node));
  }
  // In the order of the runs.
  void FinishAll(const auto& finish) {
    last_ = nullptr;
    for (; !open_.empty(); open_.erase(open_.begin()))
      finish(open_.begin()->first, open_.begin()->second);
    spare_.clear();
  }

  auto begin() { return open_.begin(); }
  auto end() { return open_.end(); }

 private:
  using Map = std::map<std::uint32_t, State>;

  Map open_;
  std::vector<typename Map::node_type> spare_;
  typename Map::value_type* last_ = nullptr;
};

}  // namespace opline
