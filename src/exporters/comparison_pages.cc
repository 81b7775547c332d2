#include "exporters/comparison_pages.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/amounts.h"
#include "base/strings.h"
#include "exporters/words.h"

namespace opline {
namespace {

using Role = Grid::Role;

std::string TimeText(std::optional<double> nanoseconds) {
  return nanoseconds ? DurationText(*nanoseconds) : "";
}

std::string RatioText(double ratio) {
  return ratio >= 10 ? fmt::format("{:.{}f}x", ratio, ratio < 100 ? 1 : 0)
                     : fmt::format("{:+.1f}%", 100 * (ratio - 1));
}

std::string IntervalText(const Change& change) {
  if (!change.interval) return change.ratio ? "unknown" : "";
  return RatioText(change.interval->low) + " to " + RatioText(change.interval->high);
}

std::string ChangeText(const Change& change) {
  std::string text = TimeText(change.a_ns) + " to " + TimeText(change.b_ns);
  if (change.ratio) text += ", " + RatioText(*change.ratio);
  return change.interval ? text + " (" + IntervalText(change) + ")" : text;
}

void AddChange(const Change& change, GridBuilder& grid) {
  grid.Cell("Change", Role::kNumber, change.ratio ? RatioText(*change.ratio) : "");
  grid.Cell("Interval", Role::kSpread, IntervalText(change));
}

std::string SideText(const Diff& diff, int side) {
  std::size_t runs = 0;
  for (const CountedRuns& sample : diff.side(side))
    runs += sample.selection().run_count().value_or(0);
  const CountedRuns& sample = diff.sample(side);
  const auto threads = ParseNumber<std::size_t>(sample.Property("threads"));
  std::vector<std::string> parts = {sample.model().name, sample.model().runtime,
                                    threads ? Count(*threads, "thread") : "",
                                    sample.Property("phase"), runs > 0 ? Count(runs, "run") : ""};
  if (!sample.model().runtime_version.empty()) parts[1] += " " + sample.model().runtime_version;
  std::erase(parts, "");
  return Join(parts, ", ");
}

std::string MachineText(const Diff& diff) {
  const MachineSpeed& machine = diff.machine;
  if (diff.interleaved) return "the two took turns, for " + Count(diff.side(0).size(), "round");
  std::vector<std::string> signs;
  if (machine.by_layers) signs.push_back("unchanged layers " + RatioText(*machine.by_layers));
  if (machine.by_probe) signs.push_back("a fixed loop " + RatioText(*machine.by_probe));
  if (signs.empty()) return "taken to be equally fast for both";
  const double factor = machine.by_layers.value_or(machine.by_probe.value_or(1));
  const bool moved = std::abs(std::log(factor)) > 0.02;
  const std::string way = factor > 1 ? "slower for B" : "faster for B";
  return fmt::format(
      "{} ({}){}",
      moved ? (machine.is_confirmed ? way : "perhaps " + way) : "about equally fast for both",
      Join(signs, ", "),
      machine.is_confirmed ? "; changes are net of that" : "; the intervals allow for that");
}

std::string LayersText(const Graph& graph, const std::vector<NodeId>& layers) {
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(layers.size(), kMostNamed); ++i)
    names.push_back(graph.DisplayName(layers[i]));
  if (layers.size() > kMostNamed)
    names.push_back(fmt::format("and {} more", layers.size() - kMostNamed));
  return Count(layers.size(), "layer") + ": " + Join(names, ", ");
}

std::string VerdictText(const Change& change) {
  return std::string(VerdictName(change.verdict)) + ": " + ChangeText(change);
}

std::string WaitingText(const Diff& diff) {
  std::vector<std::string> parts;
  for (const int side : {0, 1}) {
    if (const double share = diff.WaitingShare(side).value_or(0); share > Contention::kBusyShare)
      parts.push_back(fmt::format("{} for {:.0f}%", "AB"[side], 100 * share));
  }
  if (parts.empty()) return "";
  const auto counts_it = [&](int side) {
    const Contention& contention = diff.sample(side).contention();
    return contention.is_oversubscribed || contention.waits_for_devices;
  };
  return fmt::format(
      "{} of the time; {}", Join(parts, " and "),
      counts_it(0) || counts_it(1)
          ? "with a device, or more threads than processors, that counts in the latency"
          : "times are without that");
}

std::string OutputsText(const OutputDifference& outputs) {
  if (outputs.largest_absolute == 0) return "equal";
  if (!std::isfinite(outputs.largest_absolute))
    return "differ: one has NaN or infinity where the other has not";
  std::string text = fmt::format("differ by up to {:.2g}", outputs.largest_absolute);
  if (std::isfinite(outputs.largest))
    text += fmt::format(", or {:.3g}% of the largest value", 100 * outputs.largest);
  return outputs.cosine ? text + fmt::format("; cosine similarity {:.6f}", *outputs.cosine) : text;
}

// Those that hold the gate up come first.
void AddOtherParts(const Diff& diff, Labelled& lines) {
  constexpr std::size_t kMostShown = 8;
  std::vector<PartChange> others(diff.parts.begin() + 1, diff.parts.end());
  std::ranges::stable_sort(others, std::greater(), &PartChange::gate);
  for (std::size_t i = 0; i < std::min(others.size(), kMostShown); ++i)
    lines.emplace_back("Also", others[i].sample(0).Title() + ": " + VerdictText(others[i].wall));
  if (others.size() > kMostShown)
    lines.emplace_back("Also",
                       fmt::format("{} more, which the JSON lists", others.size() - kMostShown));
}

std::string OutcomeText(const Attempt& attempt) {
  if (attempt.kept) return "kept";
  if (!attempt.refusal.empty()) return "refused";
  if (attempt.awaits_consent()) return "needs --int8";
  if (attempt.is_open()) return "inconclusive";
  if (attempt.change.verdict == Verdict::kFaster) return "not kept";
  return attempt.change.verdict == Verdict::kSlower ? "slower" : "no gain";
}

std::size_t Shown(std::size_t rows, std::size_t top) {
  return top == 0 ? rows : std::min(rows, top);
}

}  // namespace

std::string GateText(const Diff& diff) {
  const std::string limit = fmt::format("{:g}%", 100 * diff.fail_on.value_or(0));
  if (diff.gate == Gate::kPassed) return "passed: B is not slower than A by more than " + limit;
  const auto worst = std::ranges::find(diff.parts, diff.gate, &PartChange::gate);
  const std::string where =
      diff.parts.size() > 1 && worst != diff.parts.end() ? ", in " + worst->sample(1).Title() : "";
  return (diff.gate == Gate::kFailed ? "failed: B is" : "cannot tell whether B is") +
         std::string(" slower than A by more than ") + limit + where;
}

Page PageOf(const Diff& diff, std::size_t top) {
  Page page{{{"Verdict", VerdictText(diff.wall())},
             {"A", SideText(diff, 0)},
             {"B", SideText(diff, 1)},
             {"Machine", MachineText(diff)}}};
  const bool runtimes_differ =
      diff.sample(0).Property("runtime") != diff.sample(1).Property("runtime");
  for (const auto& [key, values] : diff.setup) {
    // The lines above have the versions, and the rest follows from the runtime.
    if (runtimes_differ && (key.starts_with("runtime_") || values[0].empty() || values[1].empty()))
      continue;
    const auto known = [](const std::string& value) {
      return value.empty() ? "unknown" : WithSeriesPooled(value);
    };
    page.header.emplace_back(
        "Differs", fmt::format("{}: {} against {}", key, known(values[0]), known(values[1])));
  }
  if (const std::string waiting = WaitingText(diff); !waiting.empty())
    page.header.emplace_back("Preempted", waiting);
  if (diff.outputs) page.header.emplace_back("Outputs", OutputsText(*diff.outputs));
  AddOtherParts(diff, page.header);
  if (diff.gate) page.header.emplace_back("Gate", GateText(diff));

  GridBuilder grid;
  std::map<std::string_view, std::size_t> hidden;
  for (std::size_t i = 0; i < diff.rows.size(); ++i) {
    const DiffRow& row = diff.rows[i];
    if (i >= Shown(diff.rows.size(), top)) {
      ++hidden[VerdictName(row.change.verdict)];
      continue;
    }
    const std::array sizes = {row.group.rows[0].size(), row.group.rows[1].size()};
    const double growth = row.growth_ns();
    grid.Row(0, std::abs(growth));
    grid.Cell(GroupingName(diff.by), Role::kName, diff.TitleOf(row));
    grid.Cell("Type", Role::kType, row.type());
    grid.Cell("Rows", Role::kNumber,
              std::max(sizes[0], sizes[1]) > 1 ? fmt::format("{}:{}", sizes[0], sizes[1]) : "");
    grid.Cell("A", Role::kNumber, TimeText(row.change.a_ns));
    grid.Cell("B", Role::kNumber, TimeText(row.change.b_ns));
    AddChange(row.change, grid);
    grid.Cell("Verdict", Role::kWord, std::string(VerdictName(row.change.verdict)));
    grid.Cell("By", Role::kRate, (growth < 0 ? "-" : "+") + DurationText(std::abs(growth)));
  }
  page.grids = {std::move(grid).Finish()};

  std::vector<std::string> counts;
  counts.reserve(hidden.size());
  for (const auto& [verdict, count] : hidden)
    counts.push_back(fmt::format("{} {}", count, verdict));
  if (!counts.empty())
    page.footer.emplace_back("Not shown", Join(counts, ", ") + " (--top 0 lifts the limit)");
  if (diff.aligned[0] && diff.aligned[1]) {
    page.footer.emplace_back("Aligned", fmt::format("{} of A's step time, {} of B's",
                                                    PercentText(diff.aligned[0].value_or(0)),
                                                    PercentText(diff.aligned[1].value_or(0))));
  }
  for (const int side : {1, 0}) {
    if (diff.layers_only_in[side].empty()) continue;
    page.footer.emplace_back(
        side == 1 ? "Added" : "Removed",
        LayersText(diff.sample(side).model().graph, diff.layers_only_in[side]));
  }
  page.warnings = diff.warnings;
  return page;
}

Page PageOf(const Sweep& sweep, std::size_t top) {
  GridBuilder grid;
  const auto add = [&](const std::string& name, const std::string& type, const Scaling& scaling,
                       bool has_bar) {
    const auto& interval = scaling.exponent_interval;
    grid.Row(0, has_bar ? scaling.times_ns.back().value_or(0) : 0);
    grid.Cell(GroupingName(sweep.by), Role::kName, name);
    grid.Cell("Type", Role::kType, type);
    for (std::size_t i = 0; i < sweep.values.size(); ++i)
      grid.Cell(std::to_string(sweep.values[i]), Role::kNumber, TimeText(scaling.times_ns[i]));
    grid.Cell("Exponent", Role::kNumber,
              scaling.exponent ? fmt::format("{:.2f}", *scaling.exponent) : "");
    grid.Cell("Interval", Role::kSpread,
              interval ? fmt::format("{:.2f} to {:.2f}", interval->low, interval->high) : "");
  };
  add("(whole run)", "", sweep.wall, false);
  const std::size_t shown = Shown(sweep.lines.size(), top);
  for (std::size_t i = 0; i < shown; ++i)
    add(sweep.lines[i].name, sweep.lines[i].type, sweep.lines[i].scaling, true);
  Page page{{{"Model", sweep.model + (sweep.phase.empty() ? "" : ", a run of " + sweep.phase)},
             {"Sweep",
              fmt::format("{}, in turn over {}", sweep.parameter, Count(sweep.rounds, "round"))}},
            {std::move(grid).Finish()},
            {{"Exponent", sweep.parameter == "threads"
                              ? "-1 is perfect scaling, and 0 no gain from threads"
                              : "0 is constant, 1 linear and 2 quadratic in " + sweep.parameter}}};
  if (shown < sweep.lines.size())
    page.footer.emplace_back(
        "Not shown", Count(sweep.lines.size() - shown, "row") + " (--top 0 lifts the limit)");
  page.warnings = sweep.warnings;
  return page;
}

Page PageOf(const Tuning& tuning, std::size_t /*top*/) {
  Page page{{{"Model",
              tuning.model + (tuning.threads > 0 ? ", " + Count(tuning.threads, "thread") : "")}}};
  const std::optional<Change>& overall = tuning.overall;
  page.header.emplace_back(
      "Gain", overall ? fmt::format("{:.2f} times as fast: {}", 1 / overall->ratio.value_or(1),
                                    ChangeText(*overall))
                      : (std::ranges::any_of(tuning.attempts, &Attempt::is_open)
                             ? "inconclusive: none was shown, but one may have been missed"
                             : (std::ranges::any_of(tuning.attempts, &Attempt::awaits_consent)
                                    ? "none that keeps the outputs"
                                    : "none was measured")));
  GridBuilder grid;
  std::vector<Attempt> attempts = tuning.attempts;
  for (const Attempt& attempt : attempts) {
    if (!attempt.is_lossy || attempt.change.verdict != Verdict::kFaster) continue;
    page.header.emplace_back(
        "With int8",
        fmt::format("{:.2f} times as fast{}; the outputs move by up to {} of their largest value, "
                    "at a cosine of {:.4f}",
                    1 / attempt.change.ratio.value_or(1), overall && !attempt.kept ? " again" : "",
                    PercentText(attempt.output_difference.value_or(0)),
                    attempt.output_cosine.value_or(0)));
    if (!attempt.kept)
      page.advice.emplace_back(
          "Remedy",
          "If that error will do, add --int8 -o FILE, and check the accuracy on your own data.");
  }
  if (const std::optional<Attempt>& loading = tuning.loading) {
    if (loading->kept)
      page.header.emplace_back("Loading",
                               fmt::format("{:.2f} times as fast from a saved model, which -o does "
                                           "not write: it suits only one kind of machine",
                                           1 / loading->change.ratio.value_or(1)));
    attempts.push_back(*loading);
    attempts.back().id += " (to load)";
  }
  for (const auto& [attempt, deciding] : tuning.rivals) {
    attempts.push_back(attempt);
    if (attempt.kept) {
      page.header.emplace_back(
          "Fastest", fmt::format("{}, {:.2f} times as fast as the best on its own runtime",
                                 attempt.id, 1 / attempt.change.ratio.value_or(1)));
    }
    for (const auto& [name, a_ns, b_ns] : deciding) {
      page.footer.emplace_back("Decided by", fmt::format("{}: {}, {} to {}", attempt.id, name,
                                                         DurationText(a_ns.value_or(0)),
                                                         DurationText(b_ns.value_or(0))));
    }
  }
  for (const Attempt& attempt : attempts) {
    grid.Row(0, 0);
    grid.Cell("Tried", Role::kName, attempt.id);
    grid.Cell("Before", Role::kNumber, TimeText(attempt.change.a_ns));
    grid.Cell("After", Role::kNumber, TimeText(attempt.change.b_ns));
    AddChange(attempt.change, grid);
    grid.Cell("Outputs off by", Role::kDetail,
              attempt.output_difference ? fmt::format("{:.1g}", *attempt.output_difference) : "");
    grid.Cell("Result", Role::kWord, OutcomeText(attempt));
    if (!attempt.refusal.empty())
      page.footer.emplace_back("Refused", attempt.id + ": " + attempt.refusal);
    if (!attempt.kept) continue;
    page.advice.emplace_back(
        "Remedy", attempt.remedy + (!attempt.edits_model
                                        ? "."
                                        : (tuning.written ? ": done in " + *tuning.written
                                                          : ": -o FILE writes such a model")));
  }
  page.grids = {std::move(grid).Finish()};
  page.warnings = tuning.warnings;
  return page;
}

Page PageOf(const Roof& roof, std::size_t /*top*/) {
  GridBuilder grid;
  for (const Roof::Level& level : roof.levels) {
    grid.Row(0, level.bytes_per_second);
    grid.Cell("Level", Role::kName, level.name);
    grid.Cell("Size", Role::kNumber,
              level.capacity > 0 ? QuantityText(static_cast<double>(level.capacity), "bytes") : "");
    grid.Cell("Ridge", Role::kNumber,
              fmt::format("{:.2f} FLOP/B", roof.float32_flops / level.bytes_per_second));
    grid.Cell("Bandwidth", Role::kNumber, RateText(level.bytes_per_second, "B/s"));
  }
  Page page{{{"Roof", Count(roof.threads, "thread") + ", " + roof.instructions},
             {"float32", RateText(roof.float32_flops, "FLOP/s")},
             {"int8",
              roof.int8_ops ? RateText(*roof.int8_ops, "op/s") : "not measured on this processor"}},
            {std::move(grid).Finish()}};
  if (roof.is_disturbed)
    page.warnings.emplace_back(
        "the machine is busy, so these are estimates, and they were not kept; calibrate again when "
        "it is quiet");
  return page;
}

}  // namespace opline
