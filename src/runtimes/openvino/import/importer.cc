#include "runtimes/openvino/import/importer.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/strings.h"
#include "kit/import/averages.h"
#include "kit/import/stated_total.h"
#include "models/ir/format.h"
#include "runtimes/openvino/import/counters.h"
#include "runtimes/openvino/resolve/linker.h"

namespace opline::openvino {
namespace {

bool HasTheLayersOf(const CounterTable& table, const CounterTable& other) {
  std::set<std::string_view> names;
  for (const CounterRow& row : other.rows) names.insert(row.name);
  // One that is cut off has only some of them.
  return (!table.has_total || table.rows.size() == other.rows.size()) &&
         std::ranges::all_of(table.rows,
                             [&](const CounterRow& row) { return names.contains(row.name); });
}

// Names that the console cut short may be equal, so rows go by their place among those.
std::vector<CounterRow> MeanOf(std::span<const CounterTable> requests) {
  std::vector<CounterRow> mean;
  std::map<std::pair<std::string_view, std::size_t>, std::size_t> positions;
  for (const CounterTable& table : requests) {
    std::map<std::string_view, std::size_t> uses;
    for (const CounterRow& row : table.rows) {
      const auto [position, is_new] =
          positions.try_emplace({row.name, uses[row.name]++}, mean.size());
      if (is_new) mean.push_back({row.name, row.type, row.kernel});
      CounterRow& sum = mean[position->second];
      sum.ran = sum.ran || row.ran;
      sum.time = AddTimes(sum.time, row.time);
    }
  }
  for (CounterRow& row : mean) row.time /= std::ssize(requests);
  return mean;
}

Status AddBenchmark(std::span<const CounterTable> requests, Profile& profile) {
  if (!requests.back().has_total && requests.size() > 1) {
    profile.NoteLoss("the last table is cut off, and is left out");
    requests = requests.first(requests.size() - 1);
  }
  if (!std::ranges::all_of(requests, &CounterTable::has_total))
    profile.NoteLoss("a table has no total, so it may be cut off");
  AveragesBuilder builder(profile,
                          {.name = requests.front().model,
                           .runtime = "OpenVINO",
                           .properties = {{"timer", "built-in profiler"}}},
                          {});
  Model& model = builder.model();
  if (requests.front().is_sorted) model.properties[kOrderKey] = "by time";
  std::size_t cut_names = 0;
  for (const CounterRow& row : MeanOf(requests)) {
    if (!row.ran) {
      if (!IsOneOf(row.type,
                   {"Input", "Const", "Constant", "Output", "Parameter", "Result", "Reorder"}))
        model.removed.push_back({builder.AddLayer(row.name, row.type), "optimized out"});
      continue;
    }
    Step step{.name = row.name, .type = row.type, .names_its_row = true};
    // As in "jit_avx512_bf16", it ends in the type that it computes in.
    step.precision = ir::DataTypeNamed(row.kernel.substr(row.kernel.rfind('_') + 1));
    if (row.type == "Reorder") {
      step.kind = StepKind::kInserted;
    } else if (row.name != "<Extra>") {
      step.kind = StepKind::kLayer;
      step.layers = {builder.AddLayer(row.name, row.type)};
      if (!IsOneOf(row.kernel, {"", "undef", "<none>"}))
        model.graph.nodes[step.layers.front()].attributes = {{"execType", row.kernel}};
      cut_names += row.name.ends_with("...") ? 1 : 0;
    }
    OPLINE_TRY(builder.AddStep(std::move(step), row.time));
  }
  if (cut_names > 0)
    model.warnings.push_back("-pc has cut " + Count(cut_names, "name") +
                             " short; the file of -report_type average_counters has them whole");
  return {};
}

}  // namespace

bool IsOpenVinoCounters(std::string_view first_bytes) {
  static const RE2 sign(
      R"((?i:layerName[^\n]{1,80}execStatus|execStatus[^\n]{1,80}layerName)|(?:EXECUTED|NOT_RUN|OPTIMIZED_OUT)\s*layerType:)",
      RE2::Latin1);
  return RE2::PartialMatch(first_bytes, sign);
}

std::string_view AdviseOnOtherOutput(std::string_view first_bytes) {
  if (Contains(first_bytes, "Command line parameters") || Contains(first_bytes, "\"cmd_options\""))
    return "it is benchmark_app's summary: give benchmark_average_counters_report.csv, which "
           "-report_type average_counters writes beside it";
  if (Contains(first_bytes, "\"exec_type\"") && Contains(first_bytes, "\"real_time\""))
    return "it has benchmark_app's counters as JSON: leave out -json_stats, and give the CSV";
  if (Contains(first_bytes, "[Step 1/11]") || Contains(first_bytes, "[Step 11/11]"))
    return "it is a log of benchmark_app without the layers' times: add -pc, or give the file of "
           "-report_type average_counters";
  if (Contains(first_bytes, "<net ") && Contains(first_bytes, "<layer "))
    return "it is a graph of OpenVINO: run 'benchmark_app -m FILE -report_type average_counters', "
           "and give the CSV";
  return "";
}

Result<Profile> ReadOpenVinoCounters(ByteStream& input) {
  Profile profile;
  OPLINE_LET(tables, ReadCounters(input, profile));
  // A request that was never used has a table too.
  bool begins_benchmark = false;
  for (CounterTable& table : tables) {
    table.begins_benchmark = table.begins_benchmark || begins_benchmark;
    if (std::ranges::none_of(table.rows, &CounterRow::ran)) table.rows.clear();
    begins_benchmark = table.rows.empty() && table.begins_benchmark;
  }
  std::erase_if(tables, [](const CounterTable& table) { return table.rows.empty(); });
  if (tables.empty())
    return Error{"no layer in it was executed",
                 "run benchmark_app with -report_type average_counters"};
  for (auto first = tables.begin(); first != tables.end();) {
    auto end = first + 1;
    while (end != tables.end() && !end->begins_benchmark && HasTheLayersOf(*end, end[-1])) ++end;
    OPLINE_TRY(AddBenchmark({first, end}, profile));
    first = end;
  }
  return profile;
}

}  // namespace opline::openvino
