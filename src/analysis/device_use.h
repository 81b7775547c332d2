#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analysis/open_runs.h"
#include "analysis/pass.h"

namespace opline {

// What a device did from each run's beginning until it and its last kernel had ended. The
// parts add up to that time, less any for which earlier runs' kernels still held it up.
struct DeviceUse {
  Nanos idle() const { return copying + launching + synchronizing + queued + finished; }
  Nanos total() const { return computing + idle(); }
  double ShareOf(Nanos part) const {
    return static_cast<double>(part.count()) /
           static_cast<double>(std::max(total(), Nanos(1)).count());
  }

  Nanos computing{};      // At least one of the run's kernels ran.
  Nanos copying{};        // Only transfers did.
  Nanos launching{};      // It waited for the host to launch more.
  Nanos synchronizing{};  // The same, after a step had blocked until it was drained.
  Nanos queued{};         // The next kernel had been launched, and had not begun.
  Nanos finished{};       // Its last kernel had ended, and the host went on.
  std::map<StepId, Nanos> by_synchronizing_step{};
  std::map<StepId, Nanos> by_copying_step{};
};

class DeviceWatcher final : public Accumulator {
 public:
  DeviceWatcher(const Profile& profile, const Selection& selection)
      : profile_(profile), selection_(selection) {}

  void AddExecutions(std::span<const Execution> executions, std::uint32_t run) override;
  void AddKernel(const DeviceKernel& kernel, std::uint32_t run) override;
  void AddCounterValue(const CounterValue& value, std::uint32_t run) override;
  void FinishRun(RunId id, std::uint32_t run) override;
  // Empty without kernels, or unless it is known when they ran and were launched.
  std::optional<DeviceUse> Finish();

  const std::set<NameId>& devices() const { return devices_; }

 private:
  struct Work {
    Nanos begin;
    Nanos end;
    Nanos launched;
    std::optional<StepId> step;
    bool is_transfer;
  };
  struct Wait {
    Nanos end;
    StepId step;
  };
  struct RunEvents {
    void clear() { work.clear(), waits.clear(); }

    std::vector<Work> work;
    std::vector<Wait> waits;
  };

  bool HasRoomIn(const RunEvents& events);
  void AddRun(std::uint32_t run, RunEvents& events);
  void AddGap(Nanos begin, Nanos end, Nanos launched, const Wait* wait);
  void AddBusyTime(const std::vector<Work>& work);

  const Profile& profile_;
  const Selection& selection_;
  OpenRuns<RunEvents> open_;
  DeviceUse use_;
  std::set<NameId> devices_;
  Nanos first_ = Nanos::max(), last_ = Nanos::min();  // Of the steps, if there are no runs.
  Nanos busy_until_ = Nanos::min();
  bool is_known_ = true;
  bool knows_launches_ = false;
};

}  // namespace opline
