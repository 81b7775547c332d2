#include "exporters/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/strings.h"

namespace opline {
namespace {

double Fraction(Nanos part, const Report& report) {
  const auto wall = static_cast<double>(report.accounting.wall.count());
  return wall > 0 ? static_cast<double>(part.count()) / wall : 0;
}

std::string Percent(double fraction) {
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * fraction);
}

std::string Spread(const Stats& stats) {
  if (!stats.stddev || stats.mean <= 0) return "";
  const double percent = 100 * *stats.stddev / stats.mean;
  return fmt::format("±{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

std::string Property(const Report& report, const std::string& key) {
  const auto found = report.model.properties.find(key);
  return found == report.model.properties.end() ? "" : found->second;
}

std::string List(std::vector<std::string> parts) {
  std::erase(parts, "");
  return Join(parts, ", ");
}

std::string RuntimeLine(const Report& report) {
  std::string runtime = report.model.runtime;
  if (!report.model.runtime_version.empty()) runtime += " " + report.model.runtime_version;
  const auto threads = ParseNumber<std::size_t>(Property(report, "threads"));
  return List({runtime, Property(report, "backend"), threads ? Count(*threads, "thread") : ""});
}

std::string LatencyLine(const Report& report) {
  if (!report.selection.has_runs) return "unknown, as no runs are marked; times are totals";
  if (!report.wall) return "unknown, as no run was counted";
  const Stats& wall = *report.wall;
  if (!wall.stddev) return DurationText(wall.median);
  return fmt::format("{} median, {} {} mean, {} min, {} p90", DurationText(wall.median),
                     DurationText(wall.mean), Spread(wall), DurationText(wall.min),
                     DurationText(wall.p90));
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

// "Conv +BatchNormalization +Relu", with repeats counted.
std::string TypeWithMembers(const Row& row, const Graph& graph) {
  std::vector<std::pair<std::string, int>> members;
  for (std::size_t i = 1; i < row.layers.size(); ++i) {
    if (graph.IsCall(row.layers[i])) continue;
    const std::string& type = graph.nodes[row.layers[i]].type;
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

Cells CellsOf(const Report& report, const Row& row) {
  const Graph& graph = report.model.graph;
  const auto runs = static_cast<double>(std::max<std::size_t>(report.selection.runs.size(), 1));
  const Nanos total = row.subtree ? row.subtree->total : row.total();
  const std::optional<Stats>& stats = row.subtree ? row.subtree->per_run : row.per_run;
  Cells cells{.name = row.subtree ? row.subtree->label : row.name,
              .indent = row.subtree ? row.subtree->depth - 1 : 0,
              .type = row.kind ? row.type : "",
              .mean = DurationText(static_cast<double>(total.count()) / runs),
              .fraction = Fraction(total, report)};
  cells.share = Percent(cells.fraction);
  if (stats && stats->stddev) {
    cells.spread = Spread(*stats);
    cells.median = DurationText(stats->median);
  }
  if (!row.subtree) cells.calls = fmt::format("{:.6g}", static_cast<double>(row.calls) / runs);
  if (row.wait > Nanos(0)) cells.wait = DurationText(static_cast<double>(row.wait.count()) / runs);
  if (row.kind == StepKind::kLayer) {
    const Node& layer = graph.nodes[row.layers.front()];
    cells.index = layer.subgraph == kMainGraph ? std::to_string(layer.index)
                                               : graph.Place(row.layers.front());
    if (report.by == Grouping::kLayer) cells.type = TypeWithMembers(row, graph);
    const std::optional<Shape>& shape = graph.tensors[layer.Output(0)].type.shape;
    if (shape && report.by == Grouping::kLayer) cells.shape = ShapeText(*shape);
  }
  const bool all_unmapped = graph.nodes.empty() && row.kind == StepKind::kUnmapped;
  cells.note = List(
      {row.kind && row.kind != StepKind::kLayer && !all_unmapped ? std::string(KindName(*row.kind))
                                                                 : "",
       row.link == Link::kInferred ? "inferred" : "", row.launch_only ? "launch only" : ""});
  return cells;
}

}  // namespace

std::string_view KindName(StepKind kind) {
  return std::array{"layer", "inserted", "unmapped"}[static_cast<std::size_t>(kind)];
}

std::string_view LinkName(Link link) { return link == Link::kExact ? "exact" : "inferred"; }

std::string_view GroupingName(Grouping grouping) {
  return std::array{"Layer", "Step", "Type", "Module",
                    "Backend"}[static_cast<std::size_t>(grouping)];
}

std::string DurationText(double nanoseconds) {
  double value = nanoseconds;
  for (const std::string_view unit : {"ns", "µs", "ms"}) {
    const int decimals = unit == "ns" || value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2);
    if (value < 999.5) return fmt::format("{:.{}f} {}", value, decimals, unit);
    value /= 1000;
  }
  return fmt::format("{:.{}f} s", value, value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2));
}

Labelled HeaderLines(const Report& report) {
  const Selection& selection = report.selection;
  if (!selection.model) return {{"Model", "none: nothing was recorded"}};
  Labelled lines = {{"Model", report.model.name}};
  if (selection.phase) {
    const std::string& phase = report.profile.phases[*selection.phase];
    lines.emplace_back("Phase", phase.empty() ? "(none)" : phase);
  }
  lines.emplace_back("Inputs", Property(report, "inputs"));
  lines.emplace_back("Runtime", RuntimeLine(report));
  lines.emplace_back("Latency", LatencyLine(report));
  if (selection.has_runs) {
    lines.emplace_back(
        "Runs", List({fmt::format("{} after {} warm-up", selection.runs.size(), selection.warmup),
                      report.profile.complete ? "" : "incomplete"}));
  }
  lines.emplace_back("Overhead", OverheadLine(report));
  std::erase_if(lines, [](const auto& line) { return line.second.empty(); });
  return lines;
}

Labelled FooterLines(const Report& report) {
  const Accounting& account = report.accounting;
  if (account.wall == Nanos(0)) return {};
  Labelled lines;
  if (report.hidden_rows > 0) {
    // A module's row already includes the hidden ones below it.
    const std::string share = ", " + Percent(Fraction(report.hidden_time, report)) + " of the time";
    lines.emplace_back("Not shown", Count(report.hidden_rows, "row") +
                                        (report.by == Grouping::kModule ? "" : share) +
                                        (report.cut_by_top ? " (--top 0 lifts the limit)" : ""));
  }
  std::vector<std::string> parts;
  for (const auto& [name, time] : {std::pair{"layers", account.layers},
                                   {"inserted", account.inserted},
                                   {"unmapped", account.unmapped},
                                   {"waiting", account.wait},
                                   {"outside steps", account.outside_steps},
                                   {"less overlap", account.overlap}}) {
    if (time > Nanos(0))
      parts.push_back(fmt::format("{} {}", name, Percent(Fraction(time, report))));
  }
  lines.emplace_back("Wall time", List(parts));
  std::map<std::string, int> reasons;
  for (const RemovedLayer& layer : report.model.removed) ++reasons[layer.reason];
  parts.clear();
  for (const auto& [reason, count] : reasons) parts.push_back(fmt::format("{} {}", count, reason));
  if (!parts.empty()) {
    lines.emplace_back("Removed", Count(report.model.removed.size(), "layer") + ": " + List(parts));
  }
  return lines;
}

std::vector<Cells> RowCells(const Report& report) {
  std::vector<Cells> rows;
  rows.reserve(report.rows.size());
  for (const Row& row : report.rows) rows.push_back(CellsOf(report, row));
  return rows;
}

std::vector<Column> UsefulColumns(const Report& report, const std::vector<Cells>& rows) {
  const bool steps_only = report.by == Grouping::kLayer && report.model.graph.nodes.empty();
  std::vector<Column> columns = {
      {"#", &Cells::index, true},
      {std::string(GroupingName(steps_only ? Grouping::kStep : report.by)), &Cells::name, false},
      {"Type", &Cells::type, false},
      {"Output", &Cells::shape, false},
      {"Note", &Cells::note, false},
      {"Calls", &Cells::calls, true},
      {"Wait", &Cells::wait, true},
      {"Median", &Cells::median, true},
      {report.selection.has_runs ? "Mean" : "Total", &Cells::mean, true},
      {"Spread", &Cells::spread, true},
      {"Share", &Cells::share, true}};
  std::erase_if(columns, [&](const Column& column) {
    const std::string_view dull = column.cell == &Cells::calls ? "1" : "";
    return column.cell != &Cells::name && std::all_of(rows.begin(), rows.end(), [&](auto& row) {
             return (row.*column.cell).empty() || row.*column.cell == dull;
           });
  });
  return columns;
}

}  // namespace opline
