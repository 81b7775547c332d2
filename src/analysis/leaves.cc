#include "analysis/leaves.h"

#include "analysis/row_keys.h"

namespace opline {
namespace {

// Whether the pattern has a star where the module's path ends in a number.
bool EndsAtStar(std::string_view path, std::string_view pattern) {
  for (const char letter : pattern) {
    const std::size_t digits = std::min(path.find_first_not_of("0123456789"), path.size());
    if (letter == '*' && digits > 0) {
      path.remove_prefix(digits);
      if (path.empty()) return true;
    } else if (path.starts_with(letter)) {
      path.remove_prefix(1);
    } else {
      break;
    }
  }
  return false;
}

}  // namespace

OperatorKind KindAsExecuted(const Profile& profile, const Row& row) {
  using enum OperatorKind;
  const OperatorKind own =
      row.operator_kind != kUnknown ? row.operator_kind : link::KindOf(row.type);
  if (row.kind != StepKind::kLayer || row.layers.size() < 2) return own;
  for (const StepId id : row.steps) {
    const std::string& type = profile.steps[id].type;
    const OperatorKind ran = type.ends_with("Gelu") ? kActivation : link::KindOf(type);
    if (ran == kAttention || (!IsProduct(own) && (ran == kNormalization || ran == kActivation)))
      return ran;
  }
  return own;
}

Leaf LeafOf(const Profile& profile, const Selection& selection, const Row& by_layer,
            std::optional<StepId> step) {
  Leaf leaf{{},
            by_layer.id,
            by_layer.name,
            by_layer.type,
            KindAsExecuted(profile, by_layer),
            by_layer.kind.value_or(StepKind::kUnmapped)};
  if (!step) return leaf;
  leaf.steps = {*step};
  const std::vector<Row> modules = RowsOfStep(profile, selection, *step, Grouping::kModule, 0);
  const std::string& innermost = modules.back().name;
  if (innermost == kTopLevel) return leaf;
  if (leaf.name.starts_with(innermost) && leaf.name.size() > innermost.size() + 1)
    leaf.name.erase(0, innermost.size() + 1);
  for (const Row& module : modules) {
    if (module.subtree)
      leaf.modules.push_back({module.id, module.subtree->label,
                              EndsAtStar(module.name, profile.steps[*step].pattern)});
  }
  return leaf;
}

std::vector<Leaf> LeavesOf(const Profile& profile, const Selection& selection, const Losses& losses,
                           const std::vector<Row>& by_layer) {
  std::vector<Leaf> leaves;
  for (const Row& row : by_layer) {
    if (row.steps.empty()) {
      Leaf& leaf = leaves.emplace_back(LeafOf(profile, selection, row, std::nullopt));
      leaf.total = row.total(), leaf.calls = row.calls;
    }
    std::map<std::string, std::size_t> by_module;
    for (std::size_t i = 0; i < row.steps.size(); ++i) {
      Leaf own = LeafOf(profile, selection, row, row.steps[i]);
      const auto [entry, is_new] =
          by_module.try_emplace(own.modules.empty() ? "" : own.modules.back().id, leaves.size());
      is_new ? leaves.push_back(std::move(own))
             : leaves[entry->second].steps.push_back(row.steps[i]);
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
