#include "analysis/diff/counted_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "analysis/accounting.h"
#include "analysis/preemption/typical.h"
#include "analysis/tokens.h"
#include "base/strings.h"
#include "profile/run_size.h"

namespace opline {
namespace {

std::vector<std::size_t> EqualBlocks(std::size_t runs) {
  constexpr std::size_t kBlocks = 8;
  const std::size_t blocks = std::min(runs, kBlocks);
  std::vector<std::size_t> sizes(blocks);
  for (std::size_t i = 0; i < blocks; ++i) sizes[i] = (runs + i) / blocks;
  return sizes;
}

}  // namespace

class CountedRuns::Builder {
 public:
  Builder(const std::shared_ptr<const Profile>& profile,
          const std::shared_ptr<const Selections>& all, const Selection& selection,
          const CounterTable& counters, const std::vector<std::size_t>& block_sizes,
          TeamTime team_time)
      : accountant_(*profile, selection) {
    built_.profile_ = profile;
    built_.selections_ = all;
    built_.selection_ = &selection;
    built_.repeats_one_input_ = !block_sizes.empty();
    built_.plan_ = RunPlan::For(*profile, *all, selection,
                                block_sizes.empty() ? RunDetail::kSample : RunDetail::kEveryRun);
    // Totals or averages stand as one run.
    built_.block_sizes_ = block_sizes.empty()
                              ? EqualBlocks(std::max<std::size_t>(built_.plan_.kept_runs(), 1))
                              : block_sizes;
    built_.contention_ = MeasureContention(*profile, *all, selection);
    rows_ = MakeRowBuilder(*profile, all->census, selection, counters,
                           {.plan = built_.plan_, .keeps_runs = true});
    estimator_ =
        std::make_unique<LossEstimator>(*profile, *all, selection, built_.contention_, team_time,
                                        [this](std::optional<StepId> step, std::uint32_t run,
                                               double ns) { AddLoss(step, run, ns); });
    if (team_time != TeamTime::kFastest && built_.contention_.has_team &&
        built_.contention_.is_busy())
      for_rows_ = std::make_unique<LossEstimator>(*profile, *all, selection, built_.contention_);
  }

  void Join(Pass& pass) {
    for (Accumulator* one :
         std::initializer_list<Accumulator*>{rows_.get(), &accountant_, estimator_.get()})
      pass.Feed(built_.selection(), *one);
    if (for_rows_) pass.Feed(built_.selection(), *for_rows_);
  }

  CountedRuns Finish() {
    const Losses losses = estimator_->Finish();
    for (const auto& [step, ns] : losses.by_step) built_.lost_ns_ += ns;
    built_.wall_ = accountant_.Finish().wall;
    built_.rows_ = rows_->Finish();
    AddTypicalTimes(built_.selection(), for_rows_ ? for_rows_->Finish() : losses, built_.rows_);
    for (std::size_t i = 0; i < built_.rows_.size(); ++i) built_.by_id_[built_.rows_[i].id] = i;
    const std::size_t runs = std::max<std::size_t>(built_.selection().runs.size(), 1);
    built_.has_rare_steps_ = std::ranges::any_of(
        built_.rows_, [&](const Row& row) { return !row.steps.empty() && row.calls % runs != 0; });
    DescribeInputs();
    return std::move(built_);
  }

 private:
  void AddLoss(std::optional<StepId> step, std::uint32_t run, double ns) {
    const std::optional<std::size_t> kept =
        built_.selection().has_runs ? built_.plan_.KeptAs(run) : 0;
    if (!kept) return;
    RunLosses& losses = step ? built_.step_losses_[*step] : built_.latency_losses_;
    if (losses.empty() || losses.back().first != *kept) losses.emplace_back(*kept, 0);
    losses.back().second += static_cast<float>(ns);
  }

  void DescribeInputs() {
    const Model& model = built_.model();
    const std::vector<InputsSummary> inputs = SummarizeInputs(built_.profile(), built_.selection());
    built_.inputs_ = InputsText(model, inputs);
    built_.sizes_ = SizesOfInputs(built_.profile(), built_.selection());
    const std::vector<TokenRate> rates = SummarizeTokens(built_.profile(), built_.selection());
    // Each runtime has inputs of its own for the same tokens.
    if (std::ranges::any_of(rates, [&](const TokenRate& rate) {
          return IsOneOf(built_.profile().names[rate.phase], {kPrefillPhase, kDecodePhase});
        }))
      built_.sizes_.clear();
    for (const TokenRate& rate : rates) {
      const auto runs = static_cast<double>(rate.runs);
      built_.inputs_ = ItemsText(model, rate.fewest, rate.most);
      built_.sizes_.push_back({"a run", ItemsName(model), static_cast<double>(rate.tokens) / runs});
      const std::vector<TokenRate::Range>& ranges = rate.by_context;
      if (ranges.empty()) continue;
      built_.inputs_ += fmt::format(" context={}..{}", ranges.front().least, ranges.back().most);
      InputSize& context = built_.sizes_.emplace_back(InputSize{"the context", ItemsName(model)});
      for (const TokenRate::Range& range : ranges)
        context.mean += static_cast<double>(range.least + range.most) / 2 *
                        static_cast<double>(range.runs) / runs;
    }
  }

  CountedRuns built_;
  Accountant accountant_;
  std::unique_ptr<RowBuilder> rows_;
  std::unique_ptr<LossEstimator> estimator_;
  std::unique_ptr<LossEstimator> for_rows_;  // If their typical times need another.
};

Result<std::vector<CountedRuns>> CountedRuns::Of(const std::shared_ptr<const Profile>& profile,
                                                 const SelectionOptions& options,
                                                 const std::vector<std::size_t>& block_sizes,
                                                 TeamTime team_time) {
  OPLINE_LET(selections, Select(*profile, options, true));
  const CounterTable counters = ListCounters(*profile);
  Pass pass(*profile, *selections);
  std::deque<Builder> builders;
  for (const Selection& selection : selections->list) {
    const bool is_loose = selection.model == profile->loose_model && !builders.empty();
    if (selection.model && !is_loose && (!selection.has_runs || !selection.runs.empty()))
      builders.emplace_back(profile, selections, selection, counters, block_sizes, team_time)
          .Join(pass);
  }
  if (builders.empty())
    return Error{"it has no counted runs", "record whole inferences, or give --warmup 0"};
  OPLINE_TRY(pass.Run());
  std::vector<CountedRuns> all;
  for (; !builders.empty(); builders.pop_front()) all.push_back(builders.front().Finish());
  const auto of_others = std::ranges::find_if(all, [&](const CountedRuns& one) {
    return one.selection().model != all.front().selection().model;
  });
  std::ranges::stable_sort(all.begin(), of_others, std::greater(), [](const CountedRuns& one) {
    return std::pair(one.Property("phase") == kDecodePhase, one.wall_);
  });
  return all;
}

std::string CountedRuns::Title() const {
  const std::string phase = Property("phase");
  return model().name + (phase.empty() ? "" : ", " + phase);
}

std::string CountedRuns::Property(const std::string& key) const {
  if (key == "runtime") return model().runtime;
  if (key == "runtime_version") return model().runtime_version;
  if (key == "inputs") return inputs_;
  if (key == "phase") {
    const SpillList<RunId>& runs = selection().runs;
    const NameId only = runs.empty() ? selection().averages.value_or(Averages()).phase
                                     : profile_->runs[runs.front()].phase;
    return profile_->names[selection().phase.value_or(only)];
  }
  return std::string(PropertyOf(
      model().properties.contains(key) ? model().properties : profile_->properties, key));
}

double CountedRuns::Doubt() const {
  // After each stall the caches have to be filled again.
  constexpr double kRefill = 0.1, kMostShare = 0.9;
  const double lost = lost_ns_ / std::max(static_cast<double>(wall_.count()), 1.0);
  const double share = std::min(std::max(contention_.waiting_share(), lost), kMostShare);
  const bool is_exact = contention_.preempted && !contention_.has_team &&
                        !contention_.waits_for_devices && !contention_.is_oversubscribed;
  return is_exact ? 1 + kRefill * share : 1 / (1 - share);
}

std::vector<double> CountedRuns::Latencies() const {
  if (!selection().has_runs) return {static_cast<double>(wall_.count()) / selection().divisor()};
  std::vector<double> times(plan_.kept_runs());
  for (std::size_t i = 0; i < times.size(); ++i) {
    const RunId run = selection().runs[plan_.PositionOfKept(i)];
    times[i] = static_cast<double>(profile_->runs[run].latency().count());
  }
  for (const auto& [run, ns] : latency_losses_) times[run] = std::max(times[run] - ns, 1.0);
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
    for (const StepId step : row.steps) {
      const RunLosses* losses = row.device ? nullptr : step_losses_.Find(step);
      if (losses == nullptr) continue;
      for (const auto& [run, ns] : *losses) times[run] = std::max(times[run] - ns, 0.0);
    }
  }
  if (!selection().has_runs) times.front() /= selection().divisor();
  return times;
}

// A median would miss the rare runs that do more. A program's runs may differ by their data.
Blocks CountedRuns::InBlocks(const std::vector<double>& runs) const {
  if (!repeats_one_input_) return BlockMeans(runs, block_sizes_);
  if (!has_rare_steps_) return BlockMedians(runs, block_sizes_);
  // Most blocks are too short to have one.
  Blocks blocks(block_sizes_.size(), BlockMeans(runs, {runs.size()}).front());
  return blocks;
}

}  // namespace opline
