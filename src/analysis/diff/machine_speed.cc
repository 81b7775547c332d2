#include "analysis/diff/machine_speed.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline {
namespace {

constexpr std::size_t kFewestWitnesses = 3;
// A busy neighbour on the same core costs no more. Beyond it, the probe has to agree.
constexpr double kWidestSwing = 2;
// As logarithms.
constexpr double kWidestAgreement = 0.2;  // Between the quartiles.
constexpr double kNoise = 0.04;

struct Witness {
  const RowGroup* group;
  double log_ratio;
  double a_ns;
};

// The layers that do the same work in the same way.
std::vector<Witness> FindWitnesses(const CountedRuns& a, const CountedRuns& b,
                                   const Alignment& alignment) {
  for (const char* key : {"runtime", "runtime_version", "backend", "threads", "timer"}) {
    if (a.Property(key) != b.Property(key)) return {};
  }
  std::vector<Witness> witnesses;
  for (const RowGroup& group : alignment.groups) {
    if (!group.is_unchanged) continue;
    const Change change = CompareProcesses(a.InBlocks(a.TimesOf(group.Ids(0))),
                                           b.InBlocks(b.TimesOf(group.Ids(1))), 0, 0.5);
    if (change.ratio)
      witnesses.push_back({&group, std::log(*change.ratio), change.a_ns.value_or(0)});
  }
  return witnesses;
}

}  // namespace

bool IsFickle(const CountedRuns& sample, const std::vector<const Row*>& rows) {
  constexpr double kShortNs = 50'000;
  if (rows.empty()) return true;
  const Row& main = *rows.front();
  const bool is_short =
      static_cast<double>(main.total().count()) < kShortNs * static_cast<double>(main.calls);
  const bool is_known = !sample.model().graph.subgraphs[kMainGraph].inputs.empty() &&
                        main.kind != StepKind::kUnmapped;
  return is_short || (is_known && Priority(main.operator_kind) > 1);
}

MachineSpeed EstimateMachineSpeed(const CountedRuns& a, const CountedRuns& b,
                                  const Alignment& alignment) {
  MachineSpeed speed;
  const auto before = ParseNumber<double>(a.Property("speed_probe_ns"));
  const auto after = ParseNumber<double>(b.Property("speed_probe_ns"));
  if (before > 0 && after > 0 && std::isnormal(*after / *before)) speed.by_probe = *after / *before;

  const std::vector<Witness> all = FindWitnesses(a, b, alignment);
  const double wall = Summarize(a.Latencies()).value_or(Stats()).median;
  std::vector<Witness> witnesses;
  std::vector<double> ratios;
  double a_total = 0, b_total = 0;
  for (const Witness& one : all) {
    a_total += one.a_ns;
    b_total += one.a_ns * std::exp(one.log_ratio);
    if (one.a_ns < 0.2 * wall / static_cast<double>(alignment.groups.size())) continue;
    ratios.push_back(witnesses.emplace_back(one).log_ratio);
  }
  if (speed.by_probe && a_total > 0.1 * wall)
    speed.by_total = std::clamp(b_total / a_total, 1 / kWidestSwing, kWidestSwing);
  if (witnesses.size() < kFewestWitnesses) return speed;
  const double low = Quantile(ratios, 0.25), shared = Quantile(ratios, 0.5),
               high = Quantile(ratios, 0.75);
  speed.scatter = (high - low) / 1.349;
  std::vector<double> deviations;
  for (const Witness& one : all) {
    if (IsFickle(a, one.group->rows[0])) deviations.push_back(std::abs(one.log_ratio - shared));
  }
  // A few of them always stray much further than the rest.
  if (deviations.size() > kFewestWitnesses) speed.fickle_scatter = 4 * Quantile(deviations, 0.75);
  // Where they disagree, the machine can explain only what nearly all have in common.
  speed.by_layers = std::exp(high - low > kWidestAgreement ? std::clamp(0.0, low, high) : shared);
  if (high - low > kWidestAgreement) return speed;
  for (const auto& [group, log_ratio, a_ns] : witnesses) {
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
