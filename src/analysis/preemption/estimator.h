#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "analysis/pass.h"
#include "analysis/preemption/contention.h"
#include "analysis/preemption/spikes.h"
#include "base/id_map.h"

namespace opline {

// The time that the counted runs lost to preemption, measured or estimated.
struct Losses {
  double Of(StepId step) const {
    const double* ns = by_step.Find(step);
    return ns != nullptr ? *ns : 0;
  }

  // From each step's host time, with that of the steps that stand for its jobs.
  IdMap<StepId, double> by_step;
  double from_latency = 0;
};

// What stands for the time of a step on several threads, when they often wait for a processor.
enum class TeamTime {
  kFastest,  // Nearest to its time on a quiet machine, but it rests on a few executions.
  // For runs with one input. If workers are mostly absent, it is the time that a step takes without
  // them.
  kSteadiest,
};

// Finds those losses. docs/busy-machines.md gives the method.
class LossEstimator final : public Accumulator {
 public:
  // It is told of each loss: from a step's time in a run or, without a step, from the run's
  // latency.
  using OnLoss = std::function<void(std::optional<StepId> step, std::uint32_t run, double ns)>;

  LossEstimator(const Profile& profile, const Selections& all, const Selection& selection,
                const Contention& contention, TeamTime team_time = TeamTime::kFastest,
                OnLoss on_loss = nullptr);

  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override;
  void AddJob(const Job& job, std::uint32_t run) override;
  Losses Finish();

 private:
  struct BatchRun {
    Run run;
    std::size_t first;  // Its samples.
    std::size_t end;
    double unplaced_ns;
  };

  void FinishBatch(std::optional<Nanos> now);
  std::vector<StepSample> HoldBackOpenRuns(Nanos now);
  std::vector<BatchRun> ArrangeByRun();
  std::vector<std::uint32_t> FindLikes(const std::vector<BatchRun>& runs) const;
  void SpreadUnplaced(const BatchRun& run, const Spikes& spikes);
  void Estimate(const std::vector<BatchRun>& runs);
  void Charge(const BatchRun& run);

  const Profile& profile_;
  const Selection& selection_;
  Contention contention_;
  TeamTime team_time_;
  OnLoss on_loss_;
  std::size_t batch_size_;
  std::vector<StepSample> samples_;
  std::set<std::uint32_t> split_runs_;  // They are in more than one batch.
  std::set<StepId> steps_with_jobs_;
  bool has_steps_in_jobs_ = false;
  Losses losses_;
};

}  // namespace opline
