#include "analysis/diff/counted_runs.h"

#include <algorithm>

#include "analysis/accounting.h"
#include "analysis/inputs.h"
#include "analysis/tokens.h"
#include "runtimes/llama/abi/llama.h"

namespace opline {

Result<CountedRuns> CountedRuns::Of(std::shared_ptr<const Profile> profile,
                                    const SelectionOptions& options,
                                    std::vector<std::size_t> block_sizes) {
  constexpr std::size_t kBlocks = 8;
  OPLINE_LET(selections, Select(*profile, options, false));
  // The median of a prompt and some tokens would be neither's.
  if (SummarizeTokens(*profile, selections.front()).size() > 1) {
    SelectionOptions decoding = options;
    decoding.phase = llama::kDecode;
    return Of(std::move(profile), decoding, std::move(block_sizes));
  }
  CountedRuns sample;
  sample.selection_ = std::move(selections.front());
  // Totals or averages stand as one run, which gives ratios but no intervals.
  const std::size_t runs = sample.selection_.has_runs ? sample.selection_.runs.size() : 1;
  if (!sample.selection_.has_runs) sample.wall_ = Account(*profile, sample.selection_).wall;
  if (runs == 0 || !sample.selection_.model)
    return Error{"it has no counted runs", "record whole inferences, or give --warmup 0"};
  sample.rows_ =
      BuildRows(*profile, sample.selection_, SummarizeCounters(*profile, sample.selection_),
                Grouping::kLayer, 0, true);
  for (std::size_t i = 0; i < sample.rows_.size(); ++i) sample.by_id_[sample.rows_[i].id] = i;
  const std::vector<ModelSummary> models = SummarizeModels(*profile, options.warmup);
  const auto is_real = [&](const ModelSummary& model) { return model.id != profile->loose_model; };
  sample.is_one_of_several_ =
      !options.model && std::count_if(models.begin(), models.end(), is_real) > 1;
  sample.profile_ = std::move(profile);
  sample.block_sizes_ = std::move(block_sizes);
  if (!sample.block_sizes_.empty()) return sample;
  const std::size_t blocks = std::min(runs, kBlocks);
  for (std::size_t i = 0; i < blocks; ++i) sample.block_sizes_.push_back((runs + i) / blocks);
  return sample;
}

std::string CountedRuns::Property(const std::string& key) const {
  if (key == "runtime") return model().runtime;
  if (key == "runtime_version") return model().runtime_version;
  if (key == "phase") return profile_->names[selection_.phase.value_or(kNoName)];
  if (key == "inputs") return InputsText(model(), SummarizeInputs(*profile_, selection_));
  return std::string(PropertyOf(
      model().properties.contains(key) ? model().properties : profile_->properties, key));
}

std::vector<double> CountedRuns::Latencies() const {
  if (!selection_.has_runs) return {static_cast<double>(wall_.count()) / selection_.divisor()};
  std::vector<double> times;
  times.reserve(selection_.runs.size());
  for (const RunId run : selection_.runs)
    times.push_back(static_cast<double>(profile_->runs[run].duration.count()));
  return times;
}

std::vector<double> CountedRuns::TimesOf(const std::vector<std::string>& row_ids) const {
  std::vector<double> times(std::max<std::size_t>(selection_.runs.size(), 1));
  for (const std::string& id : row_ids) {
    if (const auto found = by_id_.find(id); found != by_id_.end())
      rows_[found->second].by_run.AddTo(times);
  }
  if (!selection_.has_runs) times.front() /= selection_.divisor();
  return times;
}

}  // namespace opline
