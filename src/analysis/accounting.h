#pragma once

#include "analysis/open_runs.h"
#include "analysis/pass.h"
#include "profile/coverage.h"

namespace opline {

// wall = layers + inserted + unmapped + wait + outside_steps - overlap, and no part is negative.
struct Accounting {
  Nanos wall{};
  Nanos layers{};
  Nanos inserted{};
  Nanos unmapped{};
  Nanos wait{};
  Nanos outside_steps{};
  Nanos last_kernels{};  // The part of that after the host had ended the run.
  Nanos overlap{};
  std::optional<Nanos> device;  // Apart from the rest, which is the host's time.
  bool has_steps_in_jobs = false;
  std::uint32_t job_threads = 0;  // The most that any job had.
  Nanos workers_busy{};           // In jobs, without the threads that handed them out.
};

// A step of another model has no layers in this one.
inline StepKind KindIn(const Selection& selection, const Step& step) {
  return step.model == selection.model ? step.kind : StepKind::kUnmapped;
}

class Accountant final : public Accumulator {
 public:
  Accountant(const Profile& profile, const Selection& selection)
      : profile_(profile), selection_(selection) {}

  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override;
  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override;
  void AddJob(const Job& job, std::uint32_t run) override;
  void FinishRun(RunId id, std::uint32_t run) override;
  void EndWindow(const Window& window) override;
  Accounting Finish();

 private:
  void Include(Nanos begin, Nanos end);
  void AddCovered(std::uint32_t run, Coverage& busy);

  const Profile& profile_;
  const Selection& selection_;
  Accounting account_;
  IdMap<StepId, Nanos> self_;
  Nanos parallel_{};         // The part of that in runs whose steps may overlap.
  OpenRuns<Coverage> busy_;  // When at least one step of such a run was going on.
  Nanos covered_{};
  Nanos first_ = Nanos::max();
  Nanos last_ = Nanos::min();
};

}  // namespace opline
