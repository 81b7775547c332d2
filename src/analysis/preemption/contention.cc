#include "analysis/preemption/contention.h"

#include <cmath>

#include "base/strings.h"

namespace opline {
namespace {

// In processors. Less is a runtime's housekeeping.
constexpr double kLeastTeamLoad = 0.1;

// Sums over the runs, in nanoseconds.
struct SchedulingSums {
  void Add(const Run& run) {
    const Scheduling& scheduling = run.scheduling;
    const auto duration = static_cast<double>(run.duration.count());
    wall += duration;
    is_known = is_known && scheduling.is_known;
    // Only steps on several threads can lose more time than the run has.
    const Nanos most = run.parallel ? kLongestDuration : run.duration;
    const Nanos lost = std::min(scheduling.preempted(), most);
    Scheduling::AddTime(preempted, lost);
    Scheduling::AddTime(placed, std::min(scheduling.placed, lost));
    Scheduling::AddTime(asleep, std::min(scheduling.asleep, most - lost));
    if (!scheduling.load) return;
    with_load += duration;
    others_ran += scheduling.load->others_running * duration;
    others_waited += scheduling.load->others_waiting * duration;
    throttled += std::min<double>(scheduling.load->throttled, 1) * duration;
  }

  bool is_known = true;
  Nanos preempted{}, placed{}, asleep{};
  double wall = 0, with_load = 0, others_ran = 0, others_waited = 0, throttled = 0;
};

std::optional<double> NumberIn(const Properties& properties, const char* key) {
  const auto number = ParseNumber<std::uint32_t>(PropertyOf(properties, key));
  return number > 0U ? std::optional<double>(*number) : std::nullopt;
}

}  // namespace

Contention MeasureContention(const Profile& profile, const Selections& all,
                             const Selection& selection) {
  Contention contention;
  if (const auto percent = NumberIn(profile.properties, "cpu_limit_percent"))
    contention.cpu_limit = *percent / 100;
  if (!selection.model || selection.runs.empty()) return contention;
  SchedulingSums sums;
  for (const RunId run : selection.runs) sums.Add(profile.runs[run]);
  if (sums.is_known) {
    contention.preempted = sums.preempted;
    contention.asleep = sums.asleep;
  }
  contention.placed = sums.placed;
  const auto lost = static_cast<double>(sums.preempted.count());
  contention.own_share =
      lost / std::max({sums.wall - static_cast<double>(sums.asleep.count()), lost, 1.0});
  if (contention.cpu_limit && sums.with_load > 0)
    contention.throttled = Nanos(std::llround(sums.throttled / sums.with_load * sums.wall));

  const Properties& properties = profile.models[*selection.model].properties;
  const double others_ready = sums.others_ran + sums.others_waited;
  const double cores = NumberIn(properties, "cores")
                           .value_or(NumberIn(profile.properties, "cores").value_or(INFINITY));
  if (const std::optional<double> threads = NumberIn(properties, "threads")) {
    contention.has_team = *threads > 1;
    contention.is_oversubscribed =
        *threads > std::min(cores, std::ceil(contention.cpu_limit.value_or(INFINITY)));
  } else if (sums.with_load > 0) {
    // A device's driver has threads too.
    contention.has_team = all.census.kernels == 0 && others_ready > kLeastTeamLoad * sums.with_load;
  } else {
    contention.has_team = properties.contains("threads") || all.census.jobs > 0;
  }
  // On one processor, whatever time its other threads take is time that this one waits.
  const double own_ran = sums.with_load * (1 - contention.own_share);
  if (cores == 1 && sums.others_ran > kLeastTeamLoad * own_ran) contention.is_oversubscribed = true;
  if (contention.has_team && others_ready > kLeastTeamLoad * sums.with_load) {
    contention.workers_share = sums.others_waited / others_ready;
    contention.workers_running = sums.others_ran / sums.with_load;
  }
  contention.waits_for_devices = all.census.kernels > 0 || selection.summary.has_device_steps;
  return contention;
}

}  // namespace opline
