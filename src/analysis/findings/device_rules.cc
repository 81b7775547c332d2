#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/rules.h"
#include "base/amounts.h"
#include "base/strings.h"

namespace opline::findings {
namespace {

// The rows of those steps, the one with the most time first.
Suspects RowsOf(const Context& context, const std::map<StepId, Nanos>& by_step) {
  std::map<const Row*, Nanos> times;
  Suspects suspects = context.Where([&](const Row& row) {
    for (const StepId step : row.steps) {
      if (const auto found = by_step.find(step); found != by_step.end())
        times[&row] += found->second;
    }
    return times[&row] > Nanos(0);
  });
  std::ranges::stable_sort(suspects.rows, std::greater(),
                           [&](const Row* row) { return times[row]; });
  return suspects;
}

// A finding names its layers anyway.
std::string MostlyIn(const Suspects& suspects) {
  if (suspects.rows.empty() || suspects.rows.front()->kind == StepKind::kLayer) return "";
  return fmt::format(", most of all in '{}'", suspects.rows.front()->name);
}

}  // namespace

std::optional<Finding> DeviceIsStarved(const Context& context) {
  if (context.selection.runs.empty() || !context.accounting.device) return std::nullopt;
  Suspects slow =
      context.Where([](const Row& row) { return row.device && row.host > *row.device; });
  std::ranges::stable_sort(slow.rows, std::greater(), &Row::host);
  double host = 0;
  for (const Row* row : slow.rows) host += context.PerRun(row->host);
  const double wall = context.typical_wall_ns;
  const double busy = context.PerRun(*context.accounting.device) / wall;
  const DeviceUse use = context.device_use.value_or(DeviceUse());
  // Without the kernels' places in time, it shows only in the rows.
  const bool shows_in_gaps = use.ShareOf(use.launching) >= 0.4;
  if (!shows_in_gaps && (busy > 0.5 || host < 0.4 * wall)) return std::nullopt;
  const double idle = shows_in_gaps ? context.PerRun(use.launching) : host - slow.ns;
  std::string message =
      shows_in_gaps ? fmt::format("The device waits for the host for {} of the time.",
                                  PercentText(use.ShareOf(use.launching)))
                    : fmt::format("The device is busy for {} of the time.", PercentText(busy));
  if (!slow.rows.empty()) {
    message += fmt::format(" In {}, launching takes longer than running: {} against {}{}.",
                           Count(slow.rows.size(), "row"), DurationText(host),
                           DurationText(slow.ns), MostlyIn(slow));
  }
  return Finding{"launch-bound", message,
                 "Use larger batches, fuse kernels, or replay a recorded graph or command buffer.",
                 idle, slow.layers()};
}

std::optional<Finding> DeviceIsDrained(const Context& context) {
  const std::optional<DeviceUse>& use = context.device_use;
  if (!use || use->ShareOf(use->synchronizing) < 0.1) return std::nullopt;
  const Suspects waiting = RowsOf(context, use->by_synchronizing_step);
  return Finding{
      "device-sync",
      fmt::format("The device is idle for {} of the time after the host has waited for it{}.",
                  PercentText(use->ShareOf(use->synchronizing)), MostlyIn(waiting)),
      "Keep the value on the device, or read it later, so that the host can launch ahead.",
      context.PerRun(use->synchronizing), waiting.layers()};
}

std::optional<Finding> DeviceCopies(const Context& context) {
  const std::optional<DeviceUse>& use = context.device_use;
  if (!use || use->ShareOf(use->copying) < 0.2) return std::nullopt;
  const Suspects copying = RowsOf(context, use->by_copying_step);
  return Finding{"device-copies",
                 fmt::format("For {} of the time the device only copies{}.",
                             PercentText(use->ShareOf(use->copying)), MostlyIn(copying)),
                 "Keep tensors on the device, or copy from pinned memory on a stream of its own.",
                 context.PerRun(use->copying), copying.layers()};
}

}  // namespace opline::findings
