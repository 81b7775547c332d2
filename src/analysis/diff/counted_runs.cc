#include "analysis/diff/counted_runs.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/accounting.h"
#include "analysis/inputs.h"
#include "analysis/tokens.h"
#include "profile/run_size.h"

namespace opline {

Result<CountedRuns> CountedRuns::Of(std::shared_ptr<const Profile> profile,
                                    const SelectionOptions& options,
                                    std::vector<std::size_t> block_sizes) {
  constexpr std::size_t kBlocks = 8;
  OPLINE_LET(selections, Select(*profile, options, false));
  const Selection& selection = selections->list.front();
  // The median of a prompt and some tokens would be neither's.
  const std::vector<TokenRate> rates = SummarizeTokens(*profile, selection);
  if (rates.size() > 1) {
    const auto rank = [&](const TokenRate& rate) {
      return std::pair(profile->names[rate.phase] == kDecodePhase, rate.runs);
    };
    SelectionOptions one_phase = options;
    one_phase.phase =
        profile->names[std::max_element(rates.begin(), rates.end(), [&](auto& a, auto& b) {
                         return rank(a) < rank(b);
                       })->phase];
    if (!options.phase) {
      Result<CountedRuns> chosen = Of(profile, one_phase, std::move(block_sizes));
      for (const TokenRate& rate : rates) {
        const std::string& name = profile->names[rate.phase];
        if (chosen && name != one_phase.phase) chosen->other_phases_.push_back(name);
      }
      return chosen;
    }
  }
  if ((selection.has_runs && selection.runs.empty()) || !selection.model)
    return Error{"it has no counted runs", "record whole inferences, or give --warmup 0"};
  CountedRuns sample;
  sample.selections_ = selections;
  sample.plan_ = RunPlan::For(*profile, *selections, selection,
                              block_sizes.empty() ? RunDetail::kSample : RunDetail::kEveryRun);
  const CounterTable counters = ListCounters(*profile);
  Accountant accountant(*profile, selection);
  const std::unique_ptr<RowBuilder> rows =
      MakeRowBuilder(*profile, selections->census, selection, counters,
                     {.plan = sample.plan_, .keeps_runs = true});
  Pass pass(*profile, *selections);
  pass.Feed(selection, *rows);
  if (!selection.has_runs) pass.Feed(selection, accountant);
  OPLINE_TRY(pass.Run());
  if (!selection.has_runs) sample.wall_ = accountant.Finish().wall;
  sample.rows_ = rows->Finish();
  for (std::size_t i = 0; i < sample.rows_.size(); ++i) sample.by_id_[sample.rows_[i].id] = i;
  sample.inputs_ =
      InputsText(profile->models[*selection.model], SummarizeInputs(*profile, selection));
  if (!rates.empty()) {
    const TokenRate& rate = rates.front();
    sample.inputs_ = ItemsText(profile->models[*selection.model], rate.fewest, rate.most);
    if (const auto& ranges = rate.by_context; !ranges.empty())
      sample.inputs_ += fmt::format(" context={}..{}", ranges.front().least, ranges.back().most);
  }
  const std::vector<ModelSummary>& models = selections->models;
  const auto is_real = [&](const ModelSummary& model) { return model.id != profile->loose_model; };
  sample.is_one_of_several_ =
      !options.model && std::count_if(models.begin(), models.end(), is_real) > 1;
  sample.profile_ = std::move(profile);
  sample.block_sizes_ = std::move(block_sizes);
  if (!sample.block_sizes_.empty()) return sample;
  // Totals or averages stand as one run, which gives ratios but no intervals.
  const std::size_t runs = std::max<std::size_t>(sample.plan_.kept_runs(), 1);
  const std::size_t blocks = std::min(runs, kBlocks);
  for (std::size_t i = 0; i < blocks; ++i) sample.block_sizes_.push_back((runs + i) / blocks);
  return sample;
}

std::string CountedRuns::Property(const std::string& key) const {
  if (key == "runtime") return model().runtime;
  if (key == "runtime_version") return model().runtime_version;
  if (key == "phase") return profile_->names[selection().phase.value_or(kNoName)];
  if (key == "inputs") return inputs_;
  return std::string(PropertyOf(
      model().properties.contains(key) ? model().properties : profile_->properties, key));
}

std::vector<double> CountedRuns::Latencies() const {
  if (!selection().has_runs) return {static_cast<double>(wall_.count()) / selection().divisor()};
  std::vector<double> times(plan_.kept_runs());
  for (std::size_t i = 0; i < times.size(); ++i) {
    const RunId run = selection().runs[plan_.PositionOfKept(i)];
    times[i] = static_cast<double>(profile_->runs[run].duration.count());
  }
  return times;
}

std::vector<double> CountedRuns::TimesOf(const std::vector<std::string>& row_ids) const {
  std::vector<double> times(std::max<std::size_t>(plan_.kept_runs(), 1));
  for (const std::string& id : row_ids) {
    const auto found = by_id_.find(id);
    if (found == by_id_.end()) continue;
    const Row& row = rows_[found->second];
    row.by_run.AddTo(times);
    if (!selection().has_runs) times.front() += static_cast<double>(row.total().count());
  }
  if (!selection().has_runs) times.front() /= selection().divisor();
  return times;
}

}  // namespace opline
