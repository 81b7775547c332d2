#include "analysis/diff/pooling.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/row_keys.h"

namespace opline {
namespace {

class Pooler {
 public:
  Pooler(const std::array<const CountedRuns*, 2>& sides, Grouping by) : sides_(sides), by_(by) {}

  // Where the sides have other names for the same layers, their alignment ties the names together.
  void Add(const RowGroup& group) {
    std::optional<std::size_t> tied;
    for (const int side : {0, 1}) {
      for (const Row* row : group.rows[side]) {
        const Row key = GroupOf(sides_[side]->profile(), sides_[side]->selection(), *row, by_);
        const auto [entry, is_new] = by_id_.try_emplace(key.id, pools_.size());
        if (is_new) pools_.push_back({{.pool_id = key.id, .pool_name = key.name}, pools_.size()});
        Pool& pool = pools_[entry->second];
        pool.group.rows[side].push_back(row);
        pool.group.is_shared = pool.group.is_shared || (IsOfAuthor(by_) && group.is_shared);
        pool.ns += row->typical_ns.value_or(0);
        if (IsOfAuthor(by_))
          pools_[Root(entry->second)].parent = Root(*(tied = tied.value_or(entry->second)));
      }
    }
  }

  // Each is named after A's costliest part, and says how many others it holds.
  std::vector<RowGroup> Finish() {
    std::vector<std::size_t> order(pools_.size());
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
      return std::pair(!pools_[i].group.rows[0].empty(), pools_[i].ns);
    });
    std::vector<RowGroup> groups;
    std::vector<Naming> namings;
    std::map<std::size_t, std::size_t> positions;
    for (const std::size_t i : order) {
      const RowGroup& part = pools_[i].group;
      const auto [position, is_new] = positions.try_emplace(Root(i), groups.size());
      if (is_new) {
        groups.push_back({.pool_id = part.pool_id, .pool_name = part.pool_name});
        namings.push_back({.name = part.pool_name, .side = part.rows[0].empty() ? 1 : 0});
      }
      RowGroup& group = groups[position->second];
      // A pool that only the other side has is another name for the same layers.
      Naming& naming = namings[position->second];
      if (!is_new && !part.rows[naming.side].empty())
        group.pool_name = fmt::format("{} and {} more", naming.name, ++naming.others);
      for (const int side : {0, 1})
        group.rows[side].insert(group.rows[side].end(), part.rows[side].begin(),
                                part.rows[side].end());
      group.is_shared =
          group.is_shared || part.is_shared || (!group.rows[0].empty() && !group.rows[1].empty());
    }
    for (RowGroup& group : groups) {
      for (std::vector<const Row*>& rows : group.rows)
        std::ranges::stable_sort(rows, std::greater(), &Row::typical_ns);
    }
    return groups;
  }

 private:
  struct Pool {
    RowGroup group;
    std::size_t parent;
    double ns = 0;
  };

  struct Naming {
    std::string_view name;
    int side;
    int others = 0;
  };

  std::size_t Root(std::size_t i) {
    while (pools_[i].parent != i) i = pools_[i].parent = pools_[pools_[i].parent].parent;
    return i;
  }

  std::array<const CountedRuns*, 2> sides_;
  Grouping by_;
  std::vector<Pool> pools_;
  std::map<std::string, std::size_t> by_id_;
};

}  // namespace

std::vector<RowGroup> PoolGroups(const std::vector<RowGroup>& groups,
                                 const std::array<const CountedRuns*, 2>& sides, Grouping by) {
  Pooler pooler(sides, by);
  for (const RowGroup& group : groups) pooler.Add(group);
  return pooler.Finish();
}

}  // namespace opline
