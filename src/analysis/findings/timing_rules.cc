#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/rules.h"
#include "base/amounts.h"
#include "base/strings.h"

namespace opline::findings {
namespace {

// Otherwise runs differ for reasons of their own.
bool RunsAreAlike(const Context& context) {
  const auto varies = [&](const Row& row) {
    return row.calls % context.selection.runs.size() != 0;
  };
  return context.input_shapes <= 1 && context.latencies.are_alike &&
         std::none_of(context.rows.begin(), context.rows.end(), varies);
}

Finding Starved(const Context& context) {
  const Contention& contention = context.contention;
  const std::uint32_t threads = context.accounting.job_threads;
  const std::string message = fmt::format("{} waited for a processor for {:.0f}% of the time.",
                                          contention.has_team ? "Its threads" : "Its thread",
                                          100 * contention.waiting_share());
  if (const std::optional<double> quota = contention.cpu_limit;
      quota && threads > std::ceil(*quota)) {
    return {
        "too-many-threads",
        message + fmt::format(" It has {} threads, and a CPU quota of {:g}.", threads, *quota),
        "A runtime counts the machine's cores, and not the quota. Set its threads to the quota."};
  }
  if (contention.is_oversubscribed) {
    return {"too-many-threads", message + " It has more threads than processors.",
            "Use no more threads than the processors that it may use, or than its CPU quota."};
  }
  if (contention.throttled > contention.preempted.value_or(Nanos(0)) / 2) {
    return {"cpu-quota", message + " Its control group ran out of its CPU quota.",
            "Raise the quota (Docker's --cpus, or a Kubernetes CPU limit), or use fewer threads."};
  }
  return {"noisy-machine", message + " The machine is busy with other work.",
          "For latencies and percentiles that are the model's own, stop that work or give the "
          "model a core of its own."};
}

}  // namespace

std::optional<Finding> UnevenThreads(const Context& context) {
  // A worker that is preempted seems to have had the most to do.
  if (context.contention.is_busy()) return std::nullopt;
  const Suspects uneven =
      context.Where([](const Row& row) { return !row.device && row.jobs.imbalance() > 1.3; });
  double gain = 0;
  for (const Row* row : uneven.rows)
    gain += std::min(row->jobs.lost_ns() / context.selection.divisor(), context.HostTime(*row));
  if (gain < 0.1 * context.typical_wall_ns) return std::nullopt;
  const Row& worst = *uneven.rows.front();
  return Finding{"uneven-threads",
                 fmt::format("Work is shared unevenly in {}, taking {}. In '{}' the busiest thread "
                             "does {:.1f} times the average.",
                             Count(uneven.rows.size(), "row"), uneven.TimeText(), worst.name,
                             worst.jobs.imbalance().value_or(1)),
                 "Cut the work into more pieces or hand them out dynamically, and keep threads off "
                 "shared cores.",
                 gain, uneven.layers()};
}

std::optional<Finding> IdleThreads(const Context& context) {
  // Then the steps have the threads, though no row has a job.
  if (context.accounting.has_steps_in_jobs) return std::nullopt;
  const std::uint32_t threads = context.accounting.job_threads;
  const Suspects serial = context.Where([&](const Row& row) {
    return row.jobs.count == 0 && !row.device && !row.launch_only &&
           context.HostTimeOfCall(row) > kWorthSharingNs;
  });
  if (threads < 2 || serial.rows.empty() || context.contention.is_oversubscribed)
    return std::nullopt;
  if (serial.share < 0.3 && serial.rows.front()->typical_ns < 0.15 * context.typical_wall_ns)
    return std::nullopt;
  return Finding{"idle-threads",
                 fmt::format("{} ran on one thread of {}, taking {}.",
                             Count(serial.rows.size(), "row"), threads, serial.TimeText()),
                 "Give these a parallel implementation, or use fewer threads for each of several "
                 "inferences at once.",
                 serial.ns * (1 - 1.0 / threads), serial.layers()};
}

std::optional<Finding> LaunchBound(const Context& context) {
  if (context.selection.runs.empty() || context.accounting.device) return std::nullopt;
  constexpr double kTinyNs = 2000;
  const Suspects tiny = context.Where([&](const Row& row) {
    return !row.launch_only && context.HostTimeOfCall(row) < kTinyNs &&
           row.cost.bound.value_or(Bound::kOverhead) == Bound::kOverhead;
  });
  std::uint64_t calls = 0;
  for (const Row* row : tiny.rows) calls += row->calls;
  calls /= context.selection.runs.size();
  if (calls < 20 || tiny.share < 0.4) return std::nullopt;
  return Finding{
      "launch-bound",
      fmt::format("{} steps a run are so small that starting them is most of their cost: {} each, "
                  "{} in all.",
                  calls, DurationText(tiny.ns / static_cast<double>(calls)), tiny.TimeText()),
      "Use larger batches, or fewer and larger operators. Fixed dimensions let the runtime fold "
      "arithmetic on shapes.",
      tiny.ns / 2, tiny.layers()};
}

std::optional<Finding> FarBelowPeak(const Context& context) {
  constexpr double kLeastWallNs = 1e6, kFarBelow = 0.1, kWithinReach = 0.5;
  const Suspects placed = context.Where([](const Row& row) {
    return row.headroom_ns() && row.cost.bound != Bound::kOverhead && !row.is_too_short;
  });
  double least = 0;
  for (const Row* row : placed.rows) least += row->cost.least_ns.value_or(0);
  // A team that is preempted loses more than can be taken out.
  if (context.typical_wall_ns < kLeastWallNs || placed.share < 0.7 ||
      least > kFarBelow * placed.ns ||
      (context.contention.has_team && context.contention.is_busy()))
    return std::nullopt;
  const Suspects far = context.Where([&](const Row& row) {
    return row.cost.bound != Bound::kOverhead && !row.is_too_short &&
           row.headroom_ns() > (1 - 2 * kFarBelow) * row.typical_ns.value_or(0);
  });
  return Finding{
      "far-below-peak",
      fmt::format("The model runs at {} of what this machine could do: layers that take "
                  "{} need {} at the roofline.",
                  PercentText(least / placed.ns), placed.TimeText(), DurationText(least)),
      "The runtime probably has no fast kernel for these types on this processor. Try "
      "another data type, backend or build with 'opline diff'.",
      placed.ns - least / kWithinReach, far.layers()};
}

std::optional<Finding> SlowLoad(const Context& context) {
  constexpr Nanos kLeastTime = std::chrono::milliseconds(200);
  const std::optional<Loading>& loading = context.model.loading;
  if (!loading) return std::nullopt;
  const Nanos optimizing = loading->TimeOf(Loading::Kind::kOptimizing);
  if (optimizing < kLeastTime || 5 * optimizing < 2 * loading->total) return std::nullopt;
  return Finding{
      "slow-load",
      fmt::format("Optimizing the graph takes {} of the {} that loading takes.",
                  DurationText(static_cast<double>(optimizing.count())),
                  DurationText(static_cast<double>(loading->total.count()))),
      "Save the optimized model once, on the kind of machine that will run it, and load that."};
}

std::optional<Finding> SlowFirstRun(const Context& context) {
  // What the runtime's own profiler may have added to each step.
  constexpr double kProfilerNs = 30'000;
  constexpr double kLeastNs = 20e6;
  const std::optional<RunId> first = context.selection.summary.first_run;
  const std::optional<StartUp>& start = context.start_up;
  if (!first || !start || !start->is_like_later_runs || context.selection.runs.size() < 3)
    return std::nullopt;
  const Run& run = context.profile.runs[*first];
  const double usual =
      std::min(context.latencies.wall.value_or(Stats()).median, context.typical_wall_ns);
  const auto time = static_cast<double>((run.latency() - run.scheduling.preempted()).count());
  // What its workers lost in that run is not known.
  if (context.contention.has_team && context.contention.is_busy()) return std::nullopt;
  if (time < kLeastNs || !RunsAreAlike(context)) return std::nullopt;

  const bool is_slowed = run.slowed || run.mark == Run::Mark::kSetup;
  const double allowance =
      is_slowed ? kProfilerNs * static_cast<double>(context.first_run->executions) : 0;
  if (time - allowance < std::max(4 * usual, usual + kLeastNs)) return std::nullopt;
  Finding finding{
      "slow-first-run",
      fmt::format("The first run took {}{}, {:.0f} times as long as the others.",
                  DurationText(time),
                  100 * run.scheduling.preempted() > run.latency() ? " without preemption" : "",
                  time / std::max(usual, 1.0)),
      "Run once at start-up, before real requests; on a device, keep its compiled "
      "kernels in a cache."};
  const Row* culprit = nullptr;
  double most = 0.3 * (time - usual);
  for (const Row& row : context.rows) {
    const double extra =
        static_cast<double>(row.first_run.value_or(Nanos(0)).count()) - context.HostTime(row);
    if (extra > most) std::tie(culprit, most) = std::pair(&row, extra);
  }
  if (culprit == nullptr) return finding;
  finding.message +=
      fmt::format(" {} of the difference was in '{}'.", DurationText(most), culprit->name);
  if (culprit->kind == StepKind::kLayer) finding.layers = {culprit->layers.front()};
  return finding;
}

std::optional<Finding> PageFaults(const Context& context) {
  // One takes 0.5 to 3 us, with zeroing its page. That is too uncertain to state a gain.
  constexpr Nanos kOneFault = std::chrono::microseconds(1);
  constexpr std::size_t kFewestRuns = 5, kFewestFaults = 100;
  const auto& runs = context.selection.runs;
  std::size_t struck = 0;
  double faults = 0;
  for (const RunId id : runs) {
    const Run& run = context.profile.runs[id];
    const std::uint32_t own = run.scheduling.page_faults;
    if (own < kFewestFaults || 20 * own * kOneFault < run.duration - run.scheduling.preempted())
      continue;
    ++struck, faults += own;
  }
  if (struck < kFewestRuns || 2 * struck < runs.size()) return std::nullopt;
  return Finding{
      "page-faults",
      fmt::format("{} of {} runs had about {} page faults each: they keep touching fresh memory.",
                  struck, runs.size(), QuantityText(faults / static_cast<double>(struck), "")),
      "Usually malloc hands large tensors back to the system after each use. With glibc, set "
      "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=1000000000; or preload jemalloc or tcmalloc. "
      "'--instruments page_faults' shows the layers."};
}

std::optional<Finding> NoisyMachine(const Context& context) {
  if (context.contention.waiting_share() > 2 * Contention::kBusyShare) return Starved(context);
  if (context.selection.runs.size() < 20 || !RunsAreAlike(context)) return std::nullopt;
  const double low = context.latencies.lower_quartile, high = context.latencies.upper_quartile;
  if (high <= 1.2 * low || PageFaults(context)) return std::nullopt;
  return Finding{
      "noisy-machine",
      fmt::format("Runs of the same steps differ widely: the middle half spans {} to {}. Unless "
                  "their work depends on the data, the machine is busy or changing speed.",
                  DurationText(low), DurationText(high)),
      "Stop other work, leave a core free and fix the clock's frequency. Compare models with "
      "'opline diff', which runs them in turn."};
}

}  // namespace opline::findings
