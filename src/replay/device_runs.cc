#include "replay/device_runs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/gpu_attributes.h"
#include "base/strings.h"

namespace opline::replay {
namespace {

// A host that launches run after run without waiting is soon far ahead of its device.
void FindBacklogs(Profile& profile) {
  std::map<ProcessId, Nanos> busy_until;
  for (Run& run : profile.runs) {
    if (!run.device) continue;
    Nanos& earlier = busy_until[run.process];
    run.device->backlog = std::max(std::min(earlier, run.device->begin) - run.begin, Nanos(0));
    earlier = std::max(earlier, run.device->end);
  }
}

void LeaveOutRunsWithoutKernels(const Hindsight& hindsight, Profile& profile) {
  std::set<ModelId> on_device, with_sound_runs;
  for (Run& run : profile.runs) {
    if (run.captures && !run.device) run.mark = Run::Mark::kSetup;
    if (run.device) on_device.insert(run.model);
  }
  const auto lacks_kernels = [&](const Run& run) {
    const auto lost = hindsight.devices_lost.find(run.process);
    return run.lacks_kernels || (lost != hindsight.devices_lost.end() && run.end() > lost->second &&
                                 on_device.contains(run.model));
  };
  const auto may_count = [](const Run& run) { return run.whole && run.mark != Run::Mark::kSetup; };
  for (const Run& run : profile.runs) {
    if (may_count(run) && !lacks_kernels(run)) with_sound_runs.insert(run.model);
  }
  // Where latency does not depend on the kernels, and a driver never times one of them, the rest is
  // better than nothing.
  const bool kernels_end_runs = profile.properties.contains(kDeviceTimerKey);
  std::size_t left_out = 0;
  for (Run& run : profile.runs) {
    const bool must_go = kernels_end_runs || run.device || with_sound_runs.contains(run.model);
    if (!may_count(run) || !lacks_kernels(run) || !must_go) continue;
    run.whole = false;
    ++left_out;
  }
  if (left_out > 0) profile.NoteLoss(Count(left_out, "run") + " left out for missing kernels");
}

}  // namespace

void SettleRunsOnDevices(const Hindsight& hindsight, Profile& profile) {
  if (profile.source_census.kernels == 0 && !profile.properties.contains(kDeviceTimerKey)) return;
  FindBacklogs(profile);
  LeaveOutRunsWithoutKernels(hindsight, profile);
}

}  // namespace opline::replay
