#include "exporters/preemption_words.h"

#include <fmt/core.h>

#include <array>

#include "base/amounts.h"
#include "base/strings.h"

namespace opline {
namespace {

enum class LossMethod { kNone, kSwitches, kRunTotals, kFastest, kEstimate };

LossMethod MethodOf(const Report& report) {
  const Contention& contention = report.contention;
  if (contention.is_oversubscribed || report.selection.runs.empty()) return LossMethod::kNone;
  if (contention.has_team && contention.is_busy()) return LossMethod::kFastest;
  if (!contention.preempted) return LossMethod::kEstimate;
  const bool has_switches = PropertyOf(report.profile.properties, "context_switches") == "recorded";
  return has_switches && contention.placed >= *contention.preempted / 2 ? LossMethod::kSwitches
                                                                        : LossMethod::kRunTotals;
}

std::string HowRowsWereFound(const Report& report) {
  const std::string_view switches = PropertyOf(report.profile.properties, "context_switches");
  switch (MethodOf(report)) {
    case LossMethod::kSwitches:
      return "context switches place each stall in its step";
    case LossMethod::kFastest:
      return "with several threads, rows go by their fastest executions and may still be too long";
    case LossMethod::kRunTotals:
      return "each run's loss is measured, and its share in each row is estimated" +
             (IsOneOf(switches, {"", "recorded"}) ? "" : fmt::format(" ({})", switches));
    default:
      return "an estimate from the steps that took far longer than usual";
  }
}

}  // namespace

std::string_view MethodName(const Report& report) {
  return std::array{"none", "context switches", "run totals", "fastest executions",
                    "estimate"}[static_cast<std::size_t>(MethodOf(report))];
}

std::string PreemptedLine(const Report& report) {
  const Contention& contention = report.contention;
  if (!report.is_disturbed() || report.selection.runs.empty()) return "";
  if (!contention.preempted && !contention.is_busy()) return "not measured in this profile";
  const Accounting& account = report.accounting;
  const auto percent = [&](Nanos time) {
    const Nanos all = std::max({account.wall + account.overlap, time, Nanos(1)});
    return 100 * static_cast<double>(time.count()) / static_cast<double>(all.count());
  };
  std::vector<std::string> parts;
  if (contention.preempted) {
    const double waiting = percent(*contention.preempted);
    const double asleep = std::min(percent(contention.asleep.value_or(Nanos(0))), 100 - waiting);
    parts.push_back(fmt::format(
        "the {}thread ran for {:.0f}% of the time, and waited for a processor for {:.0f}%",
        contention.has_team ? "calling " : "", 100 - waiting - asleep, waiting));
  }
  if (contention.workers_share)
    parts.push_back(fmt::format("its workers waited for {:.0f}%", 100 * *contention.workers_share));
  if (contention.cpu_limit && percent(contention.throttled.value_or(Nanos(0))) >= 1)
    parts.push_back(fmt::format("a quota of {:g} CPU held it back", *contention.cpu_limit));
  return Join(parts, "; ");
}

std::string TypicalLine(const Report& report) {
  if (!report.is_disturbed() || report.selection.runs.empty()) return "";
  if (report.contention.is_oversubscribed)
    return "as measured: with more threads than processors, waiting is part of the cost";
  if (report.contention.waits_for_devices)
    return "host times are without preemption, but not the latency, as a device may have gone on "
           "meanwhile";
  return fmt::format("{} a run without preemption; {}", DurationText(report.typical_wall_ns),
                     HowRowsWereFound(report));
}

}  // namespace opline
