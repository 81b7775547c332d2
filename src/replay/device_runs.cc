#include "replay/device_runs.h"

#include <set>

#include "base/strings.h"

namespace opline::replay {

void LeaveOutRunsWithoutKernels(const Hindsight& hindsight, Profile& profile) {
  if (profile.source_census.kernels == 0) return;
  std::set<ModelId> on_device, worth_sifting;
  for (Run& run : profile.runs) {
    if (run.captures && !run.device_end) run.mark = Run::Mark::kSetup;
    if (run.device_end) on_device.insert(run.model);
  }
  const auto lacks_kernels = [&](const Run& run) {
    const auto lost = hindsight.devices_lost.find(run.process);
    return run.lacks_kernels || (lost != hindsight.devices_lost.end() && run.end() > lost->second &&
                                 on_device.contains(run.model));
  };
  const auto may_count = [](const Run& run) { return run.whole && run.mark != Run::Mark::kSetup; };
  for (const Run& run : profile.runs) {
    if (may_count(run) && (run.device_end || !lacks_kernels(run))) worth_sifting.insert(run.model);
  }
  std::size_t left_out = 0;
  for (Run& run : profile.runs) {
    // If no kernel was ever timed, or one fails in every run, the rest is better than nothing.
    if (!may_count(run) || !lacks_kernels(run) || !worth_sifting.contains(run.model)) continue;
    run.whole = false;
    ++left_out;
  }
  if (left_out > 0) profile.NoteLoss(Count(left_out, "run") + " left out for missing kernels");
}

}  // namespace opline::replay
