#include "analysis/diff/machine_speed.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"

namespace opline {
namespace {

constexpr std::size_t kFewestWitnesses = 3;
// As logarithms.
constexpr double kWidestAgreement = 0.2;  // Between the quartiles.
constexpr double kNoise = 0.04;

struct Witness {
  const RowGroup* group;
  double log_ratio;
};

// The layers that do the same work in the same way, and take long enough to say something.
std::vector<Witness> FindWitnesses(const RunSample& a, const RunSample& b,
                                   const Alignment& alignment) {
  for (const char* key : {"runtime", "runtime_version", "backend", "threads", "timer"}) {
    if (a.Property(key) != b.Property(key)) return {};
  }
  const double wall = Summarize(a.Latencies()).value_or(Stats()).median;
  const double least = 0.2 * wall / static_cast<double>(alignment.groups.size());
  std::vector<Witness> witnesses;
  for (const RowGroup& group : alignment.groups) {
    if (!group.is_unchanged) continue;
    const Change change = CompareProcesses(a.InBlocks(a.TimesOf(group.Ids(0))),
                                           b.InBlocks(b.TimesOf(group.Ids(1))), 0, 0.5);
    if (change.ratio && change.a_ns >= least)
      witnesses.push_back({&group, std::log(*change.ratio)});
  }
  std::sort(witnesses.begin(), witnesses.end(),
            [](const Witness& x, const Witness& y) { return x.log_ratio < y.log_ratio; });
  return witnesses;
}

}  // namespace

MachineSpeed EstimateMachineSpeed(const RunSample& a, const RunSample& b,
                                  const Alignment& alignment) {
  MachineSpeed speed;
  const auto before = ParseNumber<double>(a.Property("speed_probe_ns"));
  const auto after = ParseNumber<double>(b.Property("speed_probe_ns"));
  if (before > 0 && after > 0 && std::isnormal(*after / *before)) speed.by_probe = *after / *before;

  const std::vector<Witness> witnesses = FindWitnesses(a, b, alignment);
  if (witnesses.size() < kFewestWitnesses) return speed;
  const auto quantile = [&](double fraction) {
    const double position = fraction * static_cast<double>(witnesses.size() - 1);
    return std::lerp(witnesses[static_cast<std::size_t>(position)].log_ratio,
                     witnesses[static_cast<std::size_t>(std::ceil(position))].log_ratio,
                     position - std::floor(position));
  };
  const double low = quantile(0.25), shared = quantile(0.5), high = quantile(0.75);
  if (high - low > kWidestAgreement) {
    // The machine can explain only what nearly all of them have in common.
    speed.by_layers = std::exp(std::clamp(0.0, low, high));
    return speed;
  }
  speed.by_layers = std::exp(shared);
  speed.scatter = (high - low) / 1.349;
  for (const auto& [group, log_ratio] : witnesses) {
    if (std::abs(log_ratio - shared) > std::max(3 * *speed.scatter, kNoise)) continue;
    for (const int side : {0, 1}) {
      for (const Row* row : group->rows[side]) speed.steady_rows[side].push_back(row->id);
    }
  }
  // The loop uses no memory, so it feels less of a busy neighbour than layers do.
  speed.is_confirmed =
      speed.by_probe && (std::abs(shared) < kNoise || std::log(*speed.by_probe) / shared > 0.25);
  return speed;
}

}  // namespace opline
