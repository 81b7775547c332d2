#include "analysis/preemption/estimator.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "profile/run_size.h"

namespace opline {
namespace {

// Stands for a run's time outside all its steps.
constexpr StepId kOutsideSteps{UINT32_MAX};

double AsDouble(Nanos time) { return static_cast<double>(time.count()); }

// Steps are compared within a batch of runs, so that a long recording needs no more memory.
std::size_t BatchSize(const Selections& all, const Selection& selection) {
  constexpr std::size_t kForAllModels = 1 << 19, kFewest = 1 << 12, kUsualMost = 1 << 17;
  constexpr std::size_t kWantedRuns = 32;
  const std::size_t share = kForAllModels / std::max<std::size_t>(all.models.size(), 1);
  return std::max(std::min(share, std::max(kUsualMost, kWantedRuns * selection.summary.steps)),
                  kFewest);
}

}  // namespace

LossEstimator::LossEstimator(const Profile& profile, const Selections& all,
                             const Selection& selection, const Contention& contention,
                             TeamTime team_time, OnLoss on_loss)
    : profile_(profile),
      selection_(selection),
      contention_(contention),
      team_time_(team_time),
      on_loss_(std::move(on_loss)),
      batch_size_(BatchSize(all, selection)) {}

void LossEstimator::AddExecutions(std::span<const Execution> executions, std::uint32_t run) {
  if (contention_.is_oversubscribed) return;
  for (const Execution& execution : executions) {
    const double self = AsDouble(execution.self);
    samples_.push_back({execution.step, run, self, std::max(self - execution.preempted_ns, 0.0)});
    if (samples_.size() >= batch_size_) [[unlikely]]
      FinishBatch(execution.end());
  }
}

void LossEstimator::AddJob(const Job& job, std::uint32_t /*run*/) {
  if (!contention_.is_busy()) return;
  if (job.place.step) steps_with_jobs_.insert(*job.place.step);
  has_steps_in_jobs_ = has_steps_in_jobs_ || (job.caller && !job.place.step);
}

Losses LossEstimator::Finish() {
  FinishBatch(std::nullopt);
  samples_ = std::vector<StepSample>();
  return std::move(losses_);
}

// They wait for the next batch, unless they would fill it.
std::vector<StepSample> LossEstimator::HoldBackOpenRuns(Nanos now) {
  std::set<std::uint32_t> open = {samples_.back().run};
  std::uint32_t last = UINT32_MAX;
  for (const StepSample& sample : samples_) {
    if (std::exchange(last, sample.run) == sample.run) continue;
    const Run& run = profile_.runs[selection_.runs[sample.run]];
    if (run.begin <= now && now <= run.end()) open.insert(sample.run);
  }
  const std::uint32_t first = *open.begin();
  const auto is_open = [&](const StepSample& sample) {
    return sample.run >= first && open.contains(sample.run);
  };
  std::vector<StepSample> held;
  std::ranges::copy_if(samples_, std::back_inserter(held), is_open);
  if (held.size() > samples_.size() / 2) {
    split_runs_.merge(open);
    return {};
  }
  std::erase_if(samples_, is_open);
  return held;
}

// Puts each run's samples together, with one more for its time outside steps.
std::vector<LossEstimator::BatchRun> LossEstimator::ArrangeByRun() {
  if (!std::ranges::is_sorted(samples_, {}, &StepSample::run))
    std::ranges::stable_sort(samples_, {}, &StepSample::run);
  std::vector<BatchRun> runs;
  std::vector<StepSample> arranged;
  arranged.reserve(samples_.size() + samples_.size() / 8);
  for (auto next = samples_.begin(); next != samples_.end();) {
    const std::uint32_t position = next->run;
    const Run run = profile_.runs[selection_.runs[position]];
    const std::size_t first = arranged.size();
    double in_steps = 0, placed = 0;
    for (; next != samples_.end() && next->run == position; ++next) {
      in_steps += next->measured;
      placed += next->measured - next->net;
      arranged.push_back(*next);
    }
    const double wall = AsDouble(run.duration);
    double unplaced = AsDouble(run.scheduling.preempted() - run.scheduling.placed);
    if (split_runs_.contains(position)) {
      unplaced *= std::min(in_steps / std::max(wall, 1.0), 1.0);
    } else if (!run.parallel && !run.is_of_no_thread && wall > in_steps) {
      const double outside = wall - in_steps;
      arranged.push_back(
          {kOutsideSteps, position, outside,
           outside - std::clamp(AsDouble(run.scheduling.placed) - placed, 0.0, outside)});
    }
    runs.push_back({run, first, arranged.size(), unplaced});
  }
  samples_ = std::move(arranged);
  return runs;
}

// Executions are alike if they have the same turn of the same step, in runs of the same size.
std::vector<std::uint32_t> LossEstimator::FindLikes(const std::vector<BatchRun>& runs) const {
  struct Turns {
    std::uint32_t run = UINT32_MAX;
    std::uint32_t taken = 0;
    std::vector<std::uint32_t> likes;
  };
  std::map<std::tuple<NameId, std::uint64_t, std::uint32_t, std::int64_t>, std::uint64_t> sizes;
  IdMap<std::uint64_t, Turns> by_size_and_step;
  std::vector<std::uint32_t> likes;
  likes.reserve(samples_.size());
  std::uint32_t count = 0;
  for (const auto& [run, first, end, unplaced] : runs) {
    const std::uint64_t size = sizes
                                   .try_emplace({run.phase, run.context >= 0 ? 0 : run.inputs_key(),
                                                 run.items, ContextRange(run.context).first},
                                                sizes.size())
                                   .first->second;
    for (std::size_t i = first; i < end; ++i) {
      Turns& turns = by_size_and_step[size << 32 | static_cast<std::uint32_t>(samples_[i].step)];
      if (std::exchange(turns.run, samples_[i].run) != samples_[i].run) turns.taken = 0;
      if (turns.taken == turns.likes.size()) turns.likes.push_back(count++);
      likes.push_back(turns.likes[turns.taken++]);
    }
  }
  return likes;
}

// The run's loss is known, but not its place. It goes first to the spikes, then to the steps that
// could hide it, by their length, and the rest to whatever took longer than usual.
void LossEstimator::SpreadUnplaced(const BatchRun& run, const Spikes& spikes) {
  const Scheduling& scheduling = run.run.scheduling;
  const double stall_ns = run.unplaced_ns / std::max(scheduling.stalls, 1U);
  double left = run.unplaced_ns;
  const auto take = [&](const auto& offer) {
    double offered = 0;
    for (std::size_t i = run.first; i < run.end; ++i) offered += offer(i);
    if (offered <= 0) return;
    const double share = std::min(left / offered, 1.0);
    for (std::size_t i = run.first; i < run.end; ++i) samples_[i].net -= share * offer(i);
    left -= share * offered;
  };
  take(
      [&](std::size_t i) { return spikes.IsDisturbed(i) ? samples_[i].net - spikes.Usual(i) : 0; });
  constexpr double kMostLost = 0.98;
  take(
      [&](std::size_t i) { return spikes.MayHide(i, stall_ns) ? kMostLost * samples_[i].net : 0; });
  take([&](std::size_t i) { return std::max(samples_[i].net - spikes.Usual(i), 0.0); });
}

void LossEstimator::Estimate(const std::vector<BatchRun>& runs) {
  const auto has_unplaced = [](const BatchRun& run) { return run.unplaced_ns > 0; };
  // Whatever workers lose is not measured run by run.
  const auto is_unmeasured = [&](const BatchRun& run) {
    return contention_.has_team || !run.run.scheduling.is_known;
  };
  const bool is_busy_team = contention_.has_team && contention_.is_busy();
  const bool must_spread = std::ranges::any_of(runs, has_unplaced);
  const bool must_guess =
      is_busy_team ||
      (std::ranges::any_of(runs, is_unmeasured) &&
       std::ranges::any_of(samples_, [](auto& one) { return one.net > Spikes::kLeastNs; }));
  if (!must_spread && !must_guess) return;
  const std::vector<std::uint32_t> likes = FindLikes(runs);
  if (must_spread) {
    const Spikes spikes(samples_, likes);
    for (const BatchRun& run : runs) {
      if (has_unplaced(run)) SpreadUnplaced(run, spikes);
    }
  }
  if (is_busy_team && team_time_ == TeamTime::kSteadiest) {
    constexpr double kMostlyAbsent = 0.3, kAlone = 0.85;
    return LevelAtQuantile(samples_, likes,
                           contention_.waiting_share() > kMostlyAbsent ? kAlone : 0.5);
  }
  if (!must_guess) return;
  const auto is_serial = [&](StepId step) {
    return !has_steps_in_jobs_ && !steps_with_jobs_.empty() && !steps_with_jobs_.contains(step);
  };
  const Spikes spikes =
      is_busy_team ? Spikes::OfTeam(samples_, likes, is_serial) : Spikes(samples_, likes);
  for (const BatchRun& run : runs) {
    for (std::size_t i = run.first; is_unmeasured(run) && i < run.end; ++i) {
      const double inflation = spikes.Inflation(i);
      samples_[i].net = inflation == 1 && spikes.IsDisturbed(i)
                            ? std::min(spikes.Usual(i), samples_[i].measured)
                            : samples_[i].net / inflation;
    }
  }
}

void LossEstimator::Charge(const BatchRun& run) {
  const std::uint32_t position = samples_[run.first].run;
  double all = 0, lost = 0;
  for (std::size_t i = run.first; i < run.end; ++i) {
    const StepSample& sample = samples_[i];
    all += sample.measured;
    const double loss = sample.measured - sample.net;
    if (loss == 0) continue;
    lost += loss;
    if (sample.step == kOutsideSteps || profile_.steps[sample.step].waits) continue;
    StepId owner = sample.step;
    while (profile_.steps[owner].stand_in && profile_.steps[owner].parent)
      owner = profile_.steps[owner].parent.value_or(owner);
    losses_.by_step[owner] += loss;
    if (on_loss_) on_loss_(owner, position, loss);
  }
  if (lost == 0 || contention_.waits_for_devices || !selection_.has_runs) return;
  // Steps that ran side by side lost time side by side.
  lost *= std::min(AsDouble(run.run.duration) / all, 1.0);
  losses_.from_latency += lost;
  if (on_loss_) on_loss_(std::nullopt, position, lost);
}

void LossEstimator::FinishBatch(std::optional<Nanos> now) {
  if (samples_.empty()) return;
  std::vector<StepSample> held;
  if (selection_.has_runs) {
    if (now) held = HoldBackOpenRuns(*now);
    const std::vector<BatchRun> runs = ArrangeByRun();
    Estimate(runs);
    for (const BatchRun& run : runs) Charge(run);
  } else {
    Charge({{}, 0, samples_.size(), 0});
  }
  samples_.assign(held.begin(), held.end());
}

}  // namespace opline
