#include "exporters/csv/csv.h"

#include <fmt/core.h>

#include <cmath>

#include "base/strings.h"
#include "base/text.h"
#include "exporters/words.h"

namespace opline {
namespace {

std::string Text(std::string_view raw) {
  std::string text = Printable(raw);
  // A spreadsheet would run a cell that starts like a formula.
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && Contains("=+-@", {&text[first], 1})) text.insert(0, "'");
  // Semicolons part cells in some locales.
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

std::string Number(std::optional<double> value) {
  return value && !std::isnan(*value) ? fmt::format("{:.0f}", std::round(*value)) : "";
}

std::string Number(std::optional<Nanos> time) { return time ? std::to_string(time->count()) : ""; }

std::string Line(const Row& row, const Report& report) {
  const Graph& graph = report.model.graph;
  const bool has_layer = row.kind == StepKind::kLayer;
  const Node* main = has_layer ? &graph.nodes[row.layers.front()] : nullptr;
  std::vector<std::string> members;
  for (std::size_t i = 0; has_layer && i < row.layers.size(); ++i) {
    members.push_back(graph.DisplayName(row.layers[i]));
  }
  std::vector<std::string> cells = {
      Text(row.id),
      Text(row.name),
      Text(row.type),
      Text(row.backend),
      std::string(row.kind ? KindName(*row.kind) : ""),
      std::string(row.link ? LinkName(*row.link) : ""),
      main != nullptr ? std::to_string(static_cast<std::uint32_t>(main->subgraph)) : "",
      main != nullptr ? std::to_string(main->index) : "",
      Text(Join(members, " + ")),
      Text(row.serves.value_or("")),
      row.launch_only ? "true" : "false",
      std::to_string(row.calls),
      std::to_string(row.total().count()),
      std::to_string(row.host.count()),
      std::to_string(row.wait.count()),
      Number(row.device),
      std::to_string(row.inclusive.count())};
  for (const auto member :
       {&Stats::mean, &Stats::median, &Stats::min, &Stats::max, &Stats::p90, &Stats::p99}) {
    cells.push_back(row.per_run ? Number((*row.per_run).*member) : "");
  }
  cells.push_back(row.per_run ? Number(row.per_run->stddev) : "");
  cells.push_back(Number(row.jobs.busy()));
  cells.push_back(row.allocated_bytes ? std::to_string(*row.allocated_bytes) : "");
  cells.push_back(Text(row.kernel.value_or("")));
  cells.push_back(std::to_string(row.jobs.count));
  cells.push_back(row.jobs.imbalance() ? fmt::format("{:.3f}", *row.jobs.imbalance()) : "");
  for (const auto member : {&Cost::flops, &Cost::bytes, &Cost::parameters})
    cells.push_back(Number(row.cost.*member));
  cells.emplace_back(row.cost.bound ? BoundName(*row.cost.bound) : "");
  cells.push_back(Number(row.headroom_ns()));
  for (std::size_t i = 0; i < row.counters.size(); ++i) {
    const CounterSummary& summary = report.counters.summaries[i];
    const std::optional<double> value = row.counters[i].Value(summary.counter->absolute);
    if (summary.by_step) cells.push_back(value ? fmt::format("{}", *value) : "");
  }
  cells.push_back(row.per_run ? Number(row.typical_ns) : "");
  return Join(cells, ",") + "\n";
}

}  // namespace

std::string WriteCsv(std::span<const Report> reports, const Screen& /*screen*/) {
  std::string out =
      "id,name,type,backend,kind,link,subgraph,index,layers,serves,launch_only,calls,total_ns,"
      "host_ns,wait_ns,device_ns,inclusive_ns,mean_ns,median_ns,min_ns,max_ns,p90_ns,p99_ns,"
      "stddev_ns,workers_ns,allocated_bytes,kernel,jobs,imbalance,flops,bytes,parameters,bound,"
      "headroom_ns";
  const Report& report = reports.front();
  for (const CounterSummary& summary : report.counters.summaries) {
    if (summary.by_step) out += "," + Text(summary.key);
  }
  out += ",typical_ns\n";
  for (const Row& row : report.rows) out += Line(row, report);
  return out;
}

std::string WriteCsv(const Diff& diff) {
  std::string out = "id,name,type,a_ns,b_ns,ratio,ratio_low,ratio_high,verdict\n";
  const auto line = [&](std::string_view id, std::string_view name, std::string_view type,
                        const Change& change) {
    const auto& interval = change.interval;
    out += fmt::format("{},{},{},{},{},{},{},{}\n", Text(id), Text(name), Text(type),
                       Number(change.a_ns), Number(change.b_ns),
                       change.ratio ? fmt::format("{:.4f}", *change.ratio) : "",
                       interval ? fmt::format("{:.4f},{:.4f}", interval->low, interval->high) : ",",
                       VerdictName(change.verdict));
  };
  line("wall", "", "", diff.wall());
  for (const DiffRow& row : diff.rows) line(row.id(), row.name(), row.type(), row.change);
  return out;
}

}  // namespace opline
