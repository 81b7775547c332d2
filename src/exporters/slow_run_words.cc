#include "exporters/slow_run_words.h"

#include <fmt/core.h>

#include <set>

#include "base/amounts.h"
#include "base/strings.h"
#include "profile/snapshot.h"

namespace opline {
namespace {

std::string SlowRowsText(const SlowRun& slow) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const SlowRun::SlowRow& row : slow.rows) {
    if (parts.size() == kMostNamed) break;
    parts.push_back(fmt::format("'{}' took {}, not {}", row.title,
                                DurationText(row.usual_ns + row.extra_ns),
                                DurationText(row.usual_ns)));
  }
  if (slow.rows.size() > kMostNamed)
    parts.push_back(fmt::format("{} more were slow", slow.rows.size() - kMostNamed));
  return Join(parts, "; ");
}

std::string DimensionsText(const SlowRun& slow) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const auto& [name, size, usual] : slow.dimensions) {
    if (parts.size() < kMostNamed)
      parts.push_back(fmt::format("{} was {}, not {}", name, size, usual));
  }
  return Join(parts, "; ");
}

// Equal for runs of which one line can speak.
std::string Diagnosis(const SlowRun& slow) {
  std::string text(CauseName(slow.cause()));
  if (slow.cause() == SlowRun::kLayers && !slow.rows.empty()) text += slow.rows.front().id;
  if (slow.cause() != SlowRun::kInputs) return text;
  for (const SlowRun::Dimension& dimension : slow.dimensions) text += " " + dimension.name;
  return text;
}

std::string CauseText(const SlowRun& slow, SlowRun::Cause cause) {
  const std::string time = DurationText(slow.extra_ns[cause]);
  switch (cause) {
    case SlowRun::kInputs:
      return fmt::format("Larger inputs added {}: {}.", time, DimensionsText(slow));
    case SlowRun::kThrottling:
      return fmt::format("Throttling added {}: the process ran out of its CPU quota.", time);
    case SlowRun::kOverlap:
      return fmt::format("Overlap added {}: {:.1f} other runs were under way, not {:.1f}.", time,
                         slow.overlapping, slow.usual_overlapping);
    case SlowRun::kPreemption:
      return fmt::format("Preemption added {}: it was ready, and waited for a processor.", time);
    case SlowRun::kLayers:
      return fmt::format("Layers added {}: {}.", time, SlowRowsText(slow));
    case SlowRun::kAllLayers:
      return fmt::format("Most layers were slower, which added {}.", time);
    default:
      return fmt::format("Time outside any step added {}.", time);
  }
}

std::string SlowRunText(const Report& report, const SlowRun& slow, std::size_t alike) {
  const Run& run = report.profile.runs[slow.run];
  const auto latency = static_cast<double>(run.latency().count());
  const std::string began = TimeOfDay(report.profile, run.begin);
  const std::optional<std::uint32_t> pid =
      report.latencies.processes.size() > 1 ? report.profile.PidOf(run) : std::nullopt;
  std::string text = fmt::format(
      "{}{}{}, {:.1f} times the usual {}{}. {}", DurationText(latency),
      began.empty() ? "" : " at " + began.substr(began.find('T') + 1),
      pid ? fmt::format(" in process {}", *pid) : "", latency / std::max(slow.usual_ns, 1.0),
      DurationText(slow.usual_ns), slow.is_snapshots ? "; the snapshot is of this one" : "",
      CauseText(slow, slow.cause()));
  for (std::size_t i = 0; i < slow.extra_ns.size(); ++i) {
    const auto cause = static_cast<SlowRun::Cause>(i);
    if (cause != slow.cause() && slow.extra_ns[cause] > (latency - slow.usual_ns) / 4)
      text += " " + CauseText(slow, cause);
  }
  return alike > 1 ? fmt::format("{} {} more of the slowest had that cause.", text, alike - 1)
                   : text;
}

}  // namespace

std::string_view CauseName(SlowRun::Cause cause) {
  return std::array{"inputs", "throttling", "overlap",      "preemption",
                    "layers", "all_layers", "outside_steps"}[cause];
}

std::string TimeOfDay(const Profile& profile, Nanos time) {
  const std::optional<Nanos> when = SinceEpoch(profile, time);
  if (!(when > Nanos(0))) return "";
  const auto milliseconds = when.value_or(Nanos(0)) / std::chrono::milliseconds(1);
  return fmt::format("{}.{:03}Z", UtcText(when.value_or(Nanos(0)), "%FT%T"), milliseconds % 1000);
}

void AddSlowRunLines(const Report& report, Labelled& lines) {
  constexpr std::size_t kMostLines = 5;
  std::set<std::string> told;
  for (const SlowRun& slow : report.slow_runs) {
    if (told.size() == kMostLines || !told.insert(Diagnosis(slow)).second) continue;
    const auto alike = std::ranges::count(report.slow_runs, Diagnosis(slow), Diagnosis);
    lines.emplace_back("Slow run", SlowRunText(report, slow, static_cast<std::size_t>(alike)));
  }
}

}  // namespace opline
