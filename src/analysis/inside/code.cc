#include "analysis/inside/code.h"

#include <algorithm>

namespace opline {

CodeKind CodeSummary::commonest() const {
  return static_cast<CodeKind>(std::ranges::max_element(by_kind) - by_kind.begin());
}

std::optional<std::uint32_t> CodeTally::SelectionOf(const CodeSample& sample) const {
  const Selections::Slot slot = selections_.SlotOf(profile_, {sample.step, sample.run});
  if (slot.is_selected && slot.run != Selections::Slot::kWarmup) return slot.selection;
  if (sample.run == kNoRun || !takes_extra_runs_) return std::nullopt;
  const Run run = profile_.runs[sample.run];
  if (!run.is_for_samples) return std::nullopt;
  for (const Selection& selection : selections_.list) {
    if (selection.model == run.model && selection.phase.value_or(run.phase) == run.phase)
      return selection.index;
  }
  return std::nullopt;
}

void CodeTally::Add(const Window& window) {
  for (const CodeSample& sample : window.samples) {
    if (const std::optional<std::uint32_t> selection = SelectionOf(sample))
      ++counts_[{*selection, sample.step}][sample.site];
  }
}

std::optional<CodeSummary> CodeTally::Of(const Selection& selection,
                                         std::span<const StepId> steps) const {
  constexpr std::size_t kMostFunctions = 5;
  CodeSummary summary;
  std::map<std::string_view, std::uint64_t> by_function;
  for (const StepId step : steps) {
    const auto found = counts_.find({selection.index, step});
    if (found == counts_.end()) continue;
    for (const auto& [id, count] : found->second) {
      const CodeSite& site = profile_.sites[id];
      summary.samples += count;
      summary.by_kind[static_cast<std::size_t>(site.kind)] += count;
      if (!site.function.empty()) by_function[site.function] += count;
    }
  }
  if (summary.samples == 0) return std::nullopt;
  for (const auto& [name, count] : by_function)
    summary.functions.push_back(
        {std::string(name), static_cast<double>(count) / static_cast<double>(summary.samples)});
  std::ranges::stable_sort(summary.functions, std::greater(), &CodeSummary::Function::share);
  if (summary.functions.size() > kMostFunctions) summary.functions.resize(kMostFunctions);
  return summary;
}

}  // namespace opline
