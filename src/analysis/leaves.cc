#include "analysis/leaves.h"

#include "analysis/row_keys.h"

namespace opline {

std::vector<Leaf> LeavesOf(const Profile& profile, const Selection& selection, const Losses& losses,
                           const std::vector<Row>& by_layer) {
  std::vector<Leaf> leaves;
  for (const Row& row : by_layer) {
    if (row.steps.empty()) leaves.push_back({{}, row.id, row.name, row.total(), {}, row.calls});
    std::map<std::string, std::size_t> by_module;
    for (std::size_t i = 0; i < row.steps.size(); ++i) {
      std::vector<Row> modules = RowsOfStep(profile, selection, row.steps[i], Grouping::kModule, 0);
      const std::string module = modules.back().name;
      const auto [entry, is_new] = by_module.try_emplace(module, leaves.size());
      if (is_new) {
        const bool is_inside = row.name.starts_with(module) && row.name.size() > module.size() + 1;
        Leaf& leaf = leaves.emplace_back(
            Leaf{{}, row.id, row.name.substr(is_inside ? module.size() + 1 : 0)});
        for (const Row& outer : modules) {
          if (module != kTopLevel && outer.subtree)
            leaf.modules.push_back({outer.id, outer.subtree->label});
        }
      }
      Leaf& leaf = leaves[entry->second];
      leaf.calls += row.parts[i].executions * profile.steps[row.steps[i]].calls.value_or(1);
      if (!row.device) {
        leaf.total += row.parts[i].host;
        leaf.lost_ns += losses.Of(row.steps[i]);
      }
      for (const auto& [name, time] : row.parts[i].kernels) {
        leaf.total += time;
        leaf.kernels[name] += time;
      }
    }
  }
  return leaves;
}

}  // namespace opline
