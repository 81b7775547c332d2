#include "exporters/words.h"

#include <fmt/core.h>

#include <set>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/strings.h"
#include "exporters/inside_words.h"
#include "exporters/preemption_words.h"
#include "exporters/slow_run_words.h"
#include "profile/run_size.h"
#include "profile/snapshot.h"

namespace opline {
namespace {

double Fraction(Nanos part, const Report& report) {
  const auto wall = static_cast<double>(report.accounting.wall.count());
  return wall > 0 ? static_cast<double>(part.count()) / wall : 0;
}

std::string Property(const Report& report, const std::string& key) {
  return std::string(PropertyOf(report.model.properties, key));
}

std::string List(std::vector<std::string> parts) {
  std::erase(parts, "");
  return Join(parts, ", ");
}

// "past.0.key=1x8" gives "past.*.key=1x8".
std::string PatternOf(std::string_view input) {
  const std::size_t sign = input.rfind('=');
  if (sign == std::string_view::npos) return std::string(input);
  std::string pattern;
  for (const char letter : input.substr(0, sign)) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !pattern.ends_with('*')) pattern += is_digit ? '*' : letter;
  }
  // A cache's keys and values are one series.
  if (pattern.ends_with("*.key") || pattern.ends_with("*.value")) pattern.erase(pattern.rfind('.'));
  return pattern.append(input.substr(sign));
}

std::string RuntimeLine(const Report& report) {
  std::string runtime = report.model.runtime;
  if (!report.model.runtime_version.empty()) runtime += " " + report.model.runtime_version;
  const bool is_prefill =
      report.profile.names[report.selection.phase.value_or(kNoName)] == kPrefillPhase &&
      report.model.properties.contains("prefill_threads");
  const auto threads =
      ParseNumber<std::size_t>(Property(report, is_prefill ? "prefill_threads" : "threads"));
  return List({runtime, Property(report, "backend"), threads ? Count(*threads, "thread") : ""});
}

std::string LatencyLine(const Report& report) {
  if (report.selection.averages && report.wall) {
    const auto runs = report.selection.run_count();
    return fmt::format("{}{} on average{}", DurationText(report.wall->mean),
                       report.selection.averages->has_latency ? "" : " in the steps,",
                       runs ? " over " + Count(*runs, "run") : "");
  }
  if (!report.selection.has_runs) {
    return fmt::format("unknown, as no runs are marked; times are totals over {}",
                       DurationText(static_cast<double>(report.accounting.wall.count())));
  }
  if (!report.wall) return "unknown, as no run was counted";
  const Stats& wall = *report.wall;
  if (!wall.stddev) return DurationText(wall.median);
  return fmt::format("{} median, {} {} mean, {} min, {} p90", DurationText(wall.median),
                     DurationText(wall.mean), SpreadText(wall), DurationText(wall.min),
                     DurationText(wall.p90));
}

std::string TokensLine(const Report& report, const TokenRate& rate) {
  const std::string sizes = rate.fewest == rate.most
                                ? fmt::format("{} in a run", rate.most)
                                : fmt::format("over all runs, of {} to {} {}", rate.fewest,
                                              rate.most, ItemsName(report.model));
  const std::optional<double> weights =
      report.rows_without_weights == 0 ? report.cost.weight_bytes : std::nullopt;
  return List(
      {fmt::format("{:.{}f} {}/s", rate.per_second(), rate.per_second() < 100 ? 2 : 0,
                   ItemsName(report.model)),
       rate.runs_overlap ? "by all overlapping runs together" : "", rate.most == 1 ? "" : sizes,
       rate.first_token ? "first token after " + DurationText(rate.first_token->median) : "",
       weights && *weights > 0 && report.wall && !rate.runs_overlap
           ? "reading weights at " + RateText(*weights / report.mean_wall_ns() * 1e9, "B/s")
           : ""});
}

// A narrow table would shorten its name.
std::string CostliestLine(const Report& report) {
  if (!report.costliest || report.typical_wall_ns <= 0) return "";
  const Row& row = *report.costliest;
  const std::size_t blocks = row.blocks.value_or(PooledBlocks()).count;
  return List({row.name, PercentText(row.typical_ns.value_or(0) / report.typical_wall_ns) +
                             (blocks > 1 ? " in " + Count(blocks, "block") : "")});
}

std::string OverheadLine(const Report& report) {
  const std::string timer = Property(report, "timer");
  const std::string by = timer.empty() ? "" : "timed by the " + timer;
  if (!report.overhead) return List({"not measured", by});
  const Overhead& overhead = *report.overhead;
  std::string doubt = "not interleaved";
  if (overhead.interleaved) doubt = "only " + Count(overhead.samples, "pair") + " of runs";
  if (overhead.interval) {
    doubt = fmt::format("{:.3f} to {:.3f}", overhead.interval->low, overhead.interval->high);
  }
  return List({fmt::format("{:.3f}x ({})", overhead.ratio, doubt), by});
}

std::string RunsLine(const Report& report) {
  const Properties& properties = report.profile.properties;
  const auto note = [&](const char* key, const char* before, const char* after) {
    const auto found = properties.find(key);
    return found == properties.end() ? "" : before + found->second + after;
  };
  return List({fmt::format("{} after {} warm-up", report.selection.runs.size(),
                           report.selection.warmup_runs),
               note("sample_every", "sampled 1 in ", ""),
               properties.contains(kSnapshotAtKey) ? note(kSnapshotAtKey, "in a snapshot of ", "")
                                                   : note("keep_last_ms", "from the last ", " ms"),
               note("delay_ms", "from ", " ms on"), note("duration_ms", "for ", " ms"),
               report.profile.complete ? "" : "incomplete"});
}

std::string ProcessesLine(const Report& report) {
  constexpr std::size_t kMostShown = 8;
  std::vector<std::string> pids;
  pids.reserve(report.latencies.processes.size());
  for (const ProcessRuns& one : report.latencies.processes)
    pids.push_back(std::to_string(one.process->pid));
  const std::size_t count = pids.size();
  if (count < 2) return "";
  if (count > kMostShown) pids.resize(kMostShown), pids.emplace_back("...");
  return fmt::format("{}, pooled; --process selects one of {}", count, List(pids));
}

std::string CounterLine(const Report& report, const CounterSummary& summary) {
  const Counter& counter = *summary.counter;
  const bool own_unit = !counter.unit.empty() && !IsOneOf(counter.unit, {"ns", "bytes"});
  const auto text = [&](double value) {
    return QuantityText(value, counter.unit) + (own_unit ? " " + counter.unit : "");
  };
  const Tally& samples = summary.samples;
  std::vector<std::string> parts;
  if (samples.Value(counter.absolute)) {
    const double mean = samples.sum / static_cast<double>(samples.count);
    const std::string range = fmt::format("({} to {})", text(samples.min), text(samples.max));
    if (counter.absolute)
      parts.push_back(fmt::format("{} on average {}", text(mean), range));
    else if (counter.around && report.selection.has_runs)
      parts.push_back(fmt::format("{} per run {}", text(mean), range));
    else
      parts.push_back(fmt::format("{} in {}", text(samples.sum), Count(samples.count, "sample")));
  }
  if (const auto whole = summary.recording.Value(counter.absolute)) {
    parts.push_back(text(*whole) + (counter.absolute ? " at the end" : " in the whole process"));
  }
  return summary.key + ": " + (parts.empty() ? "unknown" : List(parts));
}

void AddCostLines(const Report& report, Labelled& lines) {
  // The work of a few small rows would pass for the model's.
  if (report.cost.flops > 0 && report.wall &&
      report.ns_without_cost < 0.9 * report.typical_wall_ns) {
    const double flops = report.cost.flops.value_or(0);
    const std::size_t unknown = report.rows_without_cost;
    const bool may_outlast_runs = report.selection.summary.has_device_steps &&
                                  !report.accounting.device && report.accounting.wait == Nanos(0);
    lines.emplace_back(
        "Work",
        List({RateText(flops, "FLOP") + " a run",
              unknown == 0 && !may_outlast_runs
                  ? RateText(flops / report.typical_wall_ns * 1e9, "FLOP/s")
                  : "",
              report.cost.parameters > 0
                  ? QuantityText(report.cost.parameters.value_or(0), "") + " parameters"
                  : "",
              unknown > 0 ? "not counting " + Count(unknown, "row") + " of unknown cost" : ""}));
  }
  if (const std::optional<GpuRoof>& gpu = report.gpu_roof) {
    lines.emplace_back("GPU roof", List({"nominal", gpu->name,
                                         RateText(gpu->float32_flops, "FLOP/s") + " in float32",
                                         RateText(gpu->float16_flops, "FLOP/s") + " in float16",
                                         "memory " + RateText(gpu->bytes_per_second, "B/s")}));
  }
  if (!report.roof) return;
  std::vector<std::string> parts = {RateText(report.roof->float32_flops, "FLOP/s")};
  for (const Roof::Level& level : report.roof->levels)
    parts.push_back(level.name + " " + RateText(level.bytes_per_second, "B/s"));
  if (report.roof->is_disturbed) parts.emplace_back("estimated on a busy machine");
  lines.emplace_back("Roof", List(parts));
}

std::string DeviceUseLine(const DeviceUse& use) {
  std::vector<std::string> parts;
  for (const auto& [name, time] : {std::pair{"computing", use.computing},
                                   {"only copying", use.copying},
                                   {"waiting for launches", use.launching},
                                   {"idle after a synchronization", use.synchronizing},
                                   {"launched but not begun", use.queued},
                                   {"done before the host", use.finished}}) {
    if (time > Nanos(0))
      parts.push_back(fmt::format("{} {}", name, PercentText(use.ShareOf(time))));
  }
  return List(parts);
}

void AddTimeLines(const Report& report, Labelled& lines) {
  const Accounting& account = report.accounting;
  if (report.hidden_rows > 0) {
    // A module's row already includes the hidden ones below it.
    const std::string share =
        ", " +
        PercentText(std::max(report.hidden_ns, 0.0) / std::max(report.typical_wall_ns, 1.0)) +
        " of the time" +
        (report.hidden_launching > Nanos(0)
             ? fmt::format(", and {} on the host to launch them",
                           DurationText(static_cast<double>(report.hidden_launching.count()) /
                                        report.selection.divisor()))
             : "");
    lines.emplace_back(
        "Not shown",
        Count(report.hidden_rows, "row") +
            (report.by == Grouping::kModule || report.by == Grouping::kThread ? "" : share) +
            (report.cut_by_top
                 ? fmt::format(" (--top 0 lifts the limit{})",
                               report.pools_unasked ? ", and --by layer shows each block" : "")
                 : ""));
  }
  if (report.hidden_scopes > 0)
    lines.emplace_back("Not shown",
                       Count(report.hidden_scopes, "scope") + " (--top 0 lifts the limit)");
  std::vector<std::string> parts;
  for (const auto& [name, time] : {std::pair{"layers", account.layers},
                                   {"inserted", account.inserted},
                                   {"unmapped", account.unmapped},
                                   {"waiting", account.wait},
                                   {"outside steps", account.outside_steps - account.last_kernels},
                                   {"until the last kernel", account.last_kernels},
                                   {"less overlap", account.overlap}}) {
    if (time > Nanos(0))
      parts.push_back(fmt::format("{} {}", name, PercentText(Fraction(time, report))));
  }
  lines.emplace_back("Wall time", List(parts) + (report.is_disturbed() ? ", as measured" : ""));
  if (report.device_use) {
    lines.emplace_back("Device", DeviceUseLine(*report.device_use));
  } else if (account.device) {
    lines.emplace_back("Device", fmt::format("kernels ran for {} of the wall time, beside the host",
                                             PercentText(Fraction(*account.device, report))));
  }
  std::map<std::string, int> reasons;
  for (const RemovedLayer& layer : report.model.removed) ++reasons[layer.reason];
  parts.clear();
  for (const auto& [reason, count] : reasons) parts.push_back(fmt::format("{} {}", count, reason));
  if (!parts.empty()) {
    lines.emplace_back("Removed", Count(report.model.removed.size(), "layer") + ": " + List(parts));
  }
}

}  // namespace

std::string WithSeriesPooled(std::string_view inputs) {
  constexpr std::size_t kShortestSeries = 3;
  std::map<std::string, std::size_t> counts;
  for (const std::string_view input : Split(inputs, " ")) ++counts[PatternOf(input)];
  std::vector<std::string> parts;
  std::set<std::string> shown;
  for (const std::string_view input : Split(inputs, " ")) {
    const std::string pattern = PatternOf(input);
    if (pattern == input || counts[pattern] < kShortestSeries) {
      parts.emplace_back(input);
    } else if (shown.insert(pattern).second) {
      parts.push_back(fmt::format("{} (×{})", pattern, counts[pattern]));
    }
  }
  return Join(parts, " ");
}

std::string SizeText(const LaunchTotals& launches) {
  std::set<WorkSize> sizes;
  std::uint64_t count = 0;
  for (const auto& [key, calls] : launches.calls) {
    sizes.insert(key.first);
    count += calls;
  }
  if (launches.bytes > 0)
    return QuantityText(static_cast<double>(launches.bytes) / static_cast<double>(count), "bytes");
  if (sizes.size() > 1) return Count(sizes.size(), "size");
  if (sizes.empty() || sizes.begin()->global[0] == 0) return "";
  const auto& [global, local] = *sizes.begin();
  return ShapeText(Extents(global)) + (local[0] == 0 ? "" : " / " + ShapeText(Extents(local)));
}

std::string TypeWithMembers(const Row& row, const Graph& graph) {
  if (row.type != graph.nodes[row.layers.front()].type)
    return fmt::format("{} ({})", row.type, Count(row.layers.size(), "layer"));
  std::vector<std::pair<std::string, int>> members;
  for (std::size_t i = 1; i < row.layers.size(); ++i) {
    if (graph.IsCall(row.layers[i])) continue;
    const std::string& type = graph.nodes[row.layers[i]].type;
    if (type.empty()) continue;
    auto member = std::find_if(members.begin(), members.end(),
                               [&](const auto& known) { return known.first == type; });
    if (member == members.end()) member = members.insert(member, {type, 0});
    ++member->second;
  }
  std::string text = row.type;
  for (const auto& [type, count] : members) {
    text += " +" + type + (count > 1 ? fmt::format("×{}", count) : "");
  }
  return text;
}

std::string SpreadText(const Stats& stats) {
  if (!stats.stddev || stats.mean <= 0) return "";
  const double percent = 100 * *stats.stddev / stats.mean;
  return fmt::format("±{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

std::string_view KindName(StepKind kind) {
  return std::array{"layer", "inserted", "unmapped"}[static_cast<std::size_t>(kind)];
}

std::string_view BoundName(Bound bound) {
  return std::array{"compute", "memory", "overhead"}[static_cast<std::size_t>(bound)];
}

std::string FindingText(const Finding& finding, const Graph& graph) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < finding.layers.size() && names.size() < kMostNamed; ++i) {
    std::string name =
        WithModule(graph.DisplayName(finding.layers[i]), graph.nodes[finding.layers[i]]);
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  const std::string gain =
      finding.gain_ns ? " (could gain about " + DurationText(*finding.gain_ns) + ")" : "";
  return fmt::format("{}{}: {}{}", finding.id, gain, finding.message,
                     names.empty() ? "" : " See " + List(names) + ".");
}

std::string_view LinkName(Link link) { return link == Link::kExact ? "exact" : "inferred"; }

std::string_view GroupingName(Grouping grouping) {
  return std::array{"Layer",  "Step",   "Type", "Module", "Backend",
                    "Kernel", "Thread", "Role", "Pattern"}[static_cast<std::size_t>(grouping)];
}

Labelled HeaderLines(const Report& report) {
  const Selection& selection = report.selection;
  if (!selection.model) return {{"Model", report.profile.complete ? "none" : "none, incomplete"}};
  Labelled lines = {{"Model", report.model.name}};
  if (selection.phase) {
    const std::string& phase = report.profile.names[*selection.phase];
    lines.emplace_back("Phase", phase.empty() ? "(none)" : phase);
  } else if (report.tokens.size() == 1) {
    lines.emplace_back("Phase", report.profile.names[report.tokens.front().phase]);
  }
  lines.emplace_back("Inputs", WithSeriesPooled(InputsText(report.model, report.inputs)));
  lines.emplace_back("Runtime", RuntimeLine(report));
  lines.emplace_back("Latency", LatencyLine(report));
  lines.emplace_back("Preempted", PreemptedLine(report));
  lines.emplace_back("Typical", TypicalLine(report));
  for (const TokenRate& rate : report.tokens) {
    lines.emplace_back(ItemsName(report.model) == "tokens" ? "Tokens" : "Rate",
                       TokensLine(report, rate));
  }
  lines.emplace_back("Costliest", CostliestLine(report));
  if (selection.has_runs) lines.emplace_back("Runs", RunsLine(report));
  lines.emplace_back("Processes", ProcessesLine(report));
  lines.emplace_back("Overhead", OverheadLine(report));
  std::erase_if(lines, [](const auto& line) { return line.second.empty(); });
  return lines;
}

Labelled FooterLines(const Report& report) {
  Labelled lines;
  if (report.accounting.wall > Nanos(0)) AddTimeLines(report, lines);
  if (report.layers_by_backend.size() > 1) {
    std::vector<std::string> parts;
    for (const auto& [backend, count] : report.layers_by_backend)
      parts.push_back(Count(count, "layer") + " on " + backend);
    lines.emplace_back("Backends", List(parts));
  }
  if (report.has_approximate_percentiles)
    lines.emplace_back("Precision", fmt::format("medians and percentiles are within {:.0f}%, as "
                                                "the recording is long; the rest is exact",
                                                100 * kBucketError));
  if (report.has_approximate_costs)
    lines.emplace_back("Precision",
                       "the runs have many shapes, so costs are worked out for some that stand for "
                       "their neighbours; --dim gives exact ones");
  AddCostLines(report, lines);
  if (report.code && report.code->is_telling())
    lines.emplace_back("Code", CodeKindsText(*report.code));
  AddMemoryLines(report, lines);
  AddStartUpLines(report, lines);
  AddSlowRunLines(report, lines);
  for (const CounterSummary& summary : report.counters.summaries)
    lines.emplace_back("Counter", CounterLine(report, summary));
  return lines;
}

}  // namespace opline
