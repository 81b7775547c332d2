#include "analysis/diff/machine_speed.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline {
namespace {

constexpr std::size_t kFewestWitnesses = 3;
// A busy neighbour on the same core and a slower clock together cost no more than the first. Where
// preemption was not measured, a few busy programs may have shared the processor too.
constexpr double kWidestSwing = 2.5, kWidestUnmeasuredSwing = 5;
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
    const Change change = CompareProcesses({a.InBlocks(a.TimesOf(group.Ids(0)))},
                                           {b.InBlocks(b.TimesOf(group.Ids(1)))}, 0, 0.5);
    if (change.ratio)
      witnesses.push_back({&group, std::log(*change.ratio), change.a_ns.value_or(0)});
  }
  return witnesses;
}

}  // namespace

Interval MachineSpeed::Widen(Interval plain, const std::array<double, 2>& doubts,
                             bool is_wall) const {
  Interval wide = plain;
  const auto allow_for = [&](double factor) {
    factor = std::clamp(factor, 1 / widest_swing, widest_swing);
    wide = {std::min(wide.low, plain.low / factor), std::max(wide.high, plain.high / factor)};
  };
  const double taken_out = is_confirmed ? by_layers.value_or(1) : 1;
  if (!is_confirmed) {
    for (const std::optional<double> reading : {by_layers, by_probe, by_total})
      allow_for(reading.value_or(1));
  } else if (is_wall) {
    // As far as the loop does not bear them out, the unchanged layers may all have changed.
    const double gap = std::log(by_probe.value_or(1) / taken_out);
    allow_for(std::exp(gap - std::clamp(gap, -kNoise, kNoise)));
  }
  return {std::max(wide.low / doubts[1], plain.low * taken_out / kWidestUnmeasuredSwing),
          std::min(wide.high * doubts[0], plain.high * taken_out * kWidestUnmeasuredSwing)};
}

bool IsFickle(const CountedRuns& sample, const std::vector<const Row*>& rows) {
  constexpr double kShortNs = 50'000;
  if (rows.empty()) return true;
  const Row& main = *rows.front();
  const bool is_short = main.typical_ns.value_or(0) * sample.selection().divisor() <
                        kShortNs * static_cast<double>(main.calls);
  const bool is_known = !sample.model().graph.subgraphs[kMainGraph].inputs.empty() &&
                        main.kind != StepKind::kUnmapped;
  return is_short || (is_known && Priority(main.operator_kind) > 1);
}

MachineSpeed EstimateMachineSpeed(const CountedRuns& a, const CountedRuns& b,
                                  const Alignment& alignment) {
  const bool is_measured = a.contention().preempted && b.contention().preempted;
  MachineSpeed speed{.widest_swing = is_measured ? kWidestSwing : kWidestUnmeasuredSwing};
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
  if (speed.by_probe && a_total > 0.1 * wall) speed.by_total = b_total / a_total;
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
  speed.is_confirmed = speed.by_probe && std::abs(shared) < std::log(kWidestSwing) &&
                       (std::abs(shared) < kNoise || std::log(*speed.by_probe) / shared > 0.25);
  return speed;
}

}  // namespace opline
