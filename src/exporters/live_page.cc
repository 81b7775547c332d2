#include "exporters/live_page.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "exporters/report_page.h"
#include "exporters/slow_run_words.h"
#include "exporters/words.h"

namespace opline {
namespace {

std::string RateLine(const Report& report, Nanos period) {
  const double seconds = std::chrono::duration<double>(period).count();
  const auto per_second = [&](auto count) {
    const double rate = static_cast<double>(count) / seconds;
    return fmt::format("{:.{}f}", rate, rate < 10 ? 2 : (rate < 100 ? 1 : 0));
  };
  std::string line = per_second(report.selection.runs.size()) + " runs/s";
  for (const TokenRate& rate : report.tokens)
    line += fmt::format(", {} {}/s", per_second(rate.tokens), ItemsName(report.model));
  line += fmt::format(" in the last {:.3g} s", seconds);
  if (const std::size_t processes = report.latencies.processes.size(); processes > 1)
    line += fmt::format(", by {} processes", processes);
  if (const auto every = PropertyOf(report.profile.properties, "sample_every"); !every.empty())
    line += fmt::format(", of the 1 run in {} that is recorded", every);
  return line;
}

}  // namespace

Page LivePageOf(const Report& report, Nanos period) {
  Page page{.grids = {RowGrid(report)}};
  for (auto& line : HeaderLines(report)) {
    if (IsOneOf(line.first, {"Model", "Runtime"})) page.header.push_back(std::move(line));
  }
  if (const std::string& phase = PhaseOf(report.profile, report.selection); !phase.empty())
    page.header.emplace(page.header.begin() + 1, "Phase", phase);
  page.header.emplace_back("Rate", RateLine(report, period));
  const Stats wall = report.wall.value_or(Stats());
  page.header.emplace_back("Latency", fmt::format("{} p50, {} p90, {} p99, {} max",
                                                  DurationText(wall.median), DurationText(wall.p90),
                                                  DurationText(wall.p99), DurationText(wall.max)));
  if (const std::optional<Nanos> preempted = report.contention.preempted;
      preempted && wall.mean > 0) {
    page.header.emplace_back("Preempted",
                             PercentText(static_cast<double>(preempted->count()) /
                                         static_cast<double>(report.accounting.wall.count())) +
                                 " of that time");
  }
  AddSlowRunLines(report, page.footer);
  return page;
}

}  // namespace opline
