#include "analysis/diff/warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/diff/teams.h"
#include "base/strings.h"

namespace opline {
namespace {

using Warnings = std::vector<std::string>;

Warnings WarningsOfSide(const Diff& diff, int side) {
  const CountedRuns& sample = diff.sample(side);
  Warnings warnings = sample.profile().warnings;
  warnings.insert(warnings.end(), sample.model().warnings.begin(), sample.model().warnings.end());
  if (sample.has_only_totals())
    warnings.emplace_back("no runs are marked, so its times are totals");
  if (sample.stride() > 1)
    warnings.push_back(fmt::format("it is long, so one run in {} is compared", sample.stride()));
  if (std::ranges::any_of(sample.rows(), &Row::launch_only))
    warnings.emplace_back("some rows' times are launch only");
  return warnings;
}

void WarnOfUnequalWork(const Compared& compared, const Diff& diff, Warnings& warnings) {
  if (const auto difference = DifferenceInSize(diff.sample(0), diff.sample(1))) {
    warnings.push_back("the work is not equal: " + *difference);
  } else if (!diff.resized.empty()) {
    const auto describe = [&](int side) {
      const Graph& graph = diff.sample(side).model().graph;
      const Node& layer = graph.nodes[diff.resized.front()[side]];
      return ShapeText(graph.tensors[layer.Output(0)].type.shape.value_or(Shape()));
    };
    warnings.push_back(fmt::format(
        "the work may not be equal: results differ in size in {}; '{}' gives {} in A and {} in B",
        Count(diff.resized.size(), "layer"),
        diff.sample(0).model().graph.DisplayName(diff.resized.front()[0]), describe(0),
        describe(1)));
  }
  for (const int side : {0, 1}) {
    const std::vector<std::string>& titles = compared.unpaired[side];
    if (titles.empty()) continue;
    warnings.push_back(
        fmt::format("only {} has counted runs of '{}'{}", "AB"[side], titles.front(),
                    titles.size() > 1 ? fmt::format(", and of {} more", titles.size() - 1) : ""));
  }
}

std::string RemedyForModels(const PartChange& part, std::optional<double> limit) {
  if (part.needs_quiet_machine)
    return "the two share their work among threads differently, which a busy machine hides; more "
           "rounds will not help, so use a quieter one";
  const std::size_t rounds = part.sides->front().size();
  const bool has_team =
      part.sample(0).contention().has_team && part.sample(1).contention().has_team;
  const char* otherwise = has_team ? "--threads 1 or a quieter machine" : "a quieter machine";
  const std::optional<double> effort = limit ? EffortToDecide(part.wall, *limit) : std::nullopt;
  if (!effort)
    return fmt::format("give more --rounds or a longer --max-time, or use {}", otherwise);
  constexpr double kHopeless = 50, kSpare = 1.5;
  if (*effort > kHopeless) return "the change is too near the limit itself; move the limit";
  return fmt::format(
      "about {:.0f} rounds would settle it, and {} were run: give --rounds or a "
      "longer --max-time, or use {}",
      std::ceil(std::max(*effort, 1.0) * kSpare * static_cast<double>(rounds)), rounds, otherwise);
}

std::string RemedyForProfiles(const PartChange& part, const DiffOptions& options) {
  constexpr std::size_t kEnoughRuns = 8;
  const char* in_turn = "compare the model files, which are then run in turn";
  for (const int side : {0, 1}) {
    const CountedRuns& sample = part.sample(side);
    if (sample.Doubt() > 1.1)
      return fmt::format("the machine was busy for {}: record it again, or {}", "AB"[side],
                         in_turn);
  }
  for (const int side : {0, 1}) {
    if (const std::size_t runs = part.sample(side).selection().run_count().value_or(1);
        runs < kEnoughRuns)
      return fmt::format("{} has only {}: record more, or {}", "AB"[side], Count(runs, "run"),
                         in_turn);
  }
  if (options.steady_machine) return in_turn;
  return fmt::format(
      "{}; or give --steady-machine if you know that the machine was equally fast for both",
      in_turn);
}

// For the first part whose gate is undecided or, without a gate, for the one that is shown.
std::optional<std::string> Remedy(const Diff& diff, const DiffOptions& options) {
  const auto open = std::ranges::find(diff.parts, Gate::kUndecided, &PartChange::gate);
  const bool is_open = diff.gate == Gate::kUndecided;
  if (is_open && open == diff.parts.end())
    return "the gate cannot tell: the two ran different models or phases; choose one that both "
           "have with --select-model or --phase";
  if (!is_open && (diff.gate || diff.wall().verdict != Verdict::kInconclusive)) return std::nullopt;
  const PartChange& part = is_open ? *open : diff.parts.front();
  return fmt::format(
      "{}{}: {}", is_open ? "the gate cannot tell" : "inconclusive",
      diff.parts.size() > 1 ? " for " + part.sample(0).Title() : "",
      diff.interleaved ? RemedyForModels(part, options.fail_on) : RemedyForProfiles(part, options));
}

}  // namespace

std::vector<std::string> WarningsOf(const Compared& compared, const DiffOptions& options,
                                    const Diff& diff) {
  Warnings warnings = compared.warnings;
  for (const int side : {0, 1}) {
    for (const std::string& warning : WarningsOfSide(diff, side))
      warnings.push_back(fmt::format("{}: {}", "AB"[side], warning));
  }
  WarnOfUnequalWork(compared, diff, warnings);
  if (std::min(diff.aligned[0].value_or(1), diff.aligned[1].value_or(1)) < 0.5) {
    const bool lacks_graph = !diff.interleaved && (diff.sample(0).model().graph.format.empty() ||
                                                   diff.sample(1).model().graph.format.empty());
    warnings.push_back(fmt::format(
        "most of the time is in layers that only one side has{}",
        lacks_graph ? "; if the models are related, name their files with --model and --b-model"
                    : ""));
  }
  if (diff.outputs && !std::isfinite(diff.outputs->largest_absolute)) {
    warnings.emplace_back("one model's outputs have NaN or infinity where the other's have not");
  }
  if (diff.interleaved && HasBusyTeam(compared.parts.front())) {
    warnings.emplace_back(
        "the machine was busy, so threads often worked alone: times are longer than on a quiet "
        "one, and a change in how well work is shared among threads may not show");
  }
  const std::optional<Interval>& interval = diff.wall().interval;
  if (!diff.interleaved && !options.steady_machine && !diff.machine.has_readings() && interval &&
      interval->low < interval->high) {
    warnings.emplace_back(
        "nothing in these profiles shows whether the machine was equally fast for both, and the "
        "intervals assume so");
  }
  if (std::optional<std::string> remedy = Remedy(diff, options)) warnings.push_back(*remedy);
  return warnings;
}

}  // namespace opline
