#include "analysis/row_order.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "analysis/dimensions.h"
#include "base/strings.h"

namespace opline {
namespace {

bool Matches(const RE2& pattern, const Row& row, const Graph& graph) {
  if (RE2::PartialMatch(row.name, pattern) || RE2::PartialMatch(row.type, pattern)) return true;
  return row.kind && std::any_of(row.layers.begin(), row.layers.end(), [&](NodeId layer) {
           return RE2::PartialMatch(WithModule(graph.nodes[layer].name, graph.nodes[layer]),
                                    pattern) ||
                  RE2::PartialMatch(graph.nodes[layer].name, pattern);
         });
}

// In a tree, a module is ranked by all that lies below it.
void Sort(std::vector<Row>& rows, SortKey key, std::string_view counter_name, const Report& report,
          bool as_tree) {
  const Graph& graph = report.model.graph;
  const std::vector<CounterSummary>& counters = report.counters.summaries;
  const auto counter = std::ranges::find(counters, counter_name, &CounterSummary::key);
  const auto position = static_cast<std::size_t>(counter - counters.begin());
  const auto size = [&](const Row& row) {
    const bool whole = as_tree && row.subtree;
    const Stats stats = (whole ? row.subtree->per_run : row.per_run).value_or(Stats());
    if (key == SortKey::kMedian) return std::isnan(stats.median) ? stats.mean : stats.median;
    if (key == SortKey::kCounter) {
      if (counter == counters.end() || position >= row.counters.size()) return -HUGE_VAL;
      return row.counters[position].Value(counter->counter->absolute).value_or(-HUGE_VAL);
    }
    if (key == SortKey::kFlops) return row.cost.flops.value_or(-1);
    if (key == SortKey::kHeadroom) return row.headroom_ns().value_or(-1);
    if (key == SortKey::kMemory) return row.memory ? static_cast<double>(row.memory->held) : -1;
    if (key == SortKey::kFirstRun)
      return static_cast<double>(row.first_run.value_or(Nanos(-1)).count());
    if (key == SortKey::kMax) return std::isnan(stats.max) ? stats.mean : stats.max;
    if (key == SortKey::kCalls) return static_cast<double>(row.calls);
    if (key == SortKey::kTypical)
      return whole ? row.subtree->typical_ns : row.typical_ns.value_or(0);
    return static_cast<double>((whole ? row.subtree->total : row.total()).count());
  };
  // A row is too large to be moved about while sorting.
  std::vector<std::pair<double, Row*>> order;
  for (Row& row : rows) order.emplace_back(size(row), &row);
  std::stable_sort(order.begin(), order.end(), [&](const auto& first, const auto& second) {
    const Row &a = *first.second, &b = *second.second;
    if (key == SortKey::kName) return a.name < b.name;
    if (key != SortKey::kIndex) return first.first > second.first;
    if (a.subtree || a.layers.empty()) return false;
    return b.layers.empty() || graph.Before(a.layers.front(), b.layers.front());
  });
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const auto& entry : order) sorted.push_back(std::move(*entry.second));
  rows = std::move(sorted);
}

// Null if any row has what the order goes by.
const char* WhatIsLacking(SortKey key, const std::vector<Row>& rows) {
  const auto none_has = [&](const auto& value) {
    return !rows.empty() && std::ranges::none_of(rows, [&](const Row& row) {
      return std::invoke(value, row).has_value();
    });
  };
  if (key == SortKey::kHeadroom && none_has(&Row::headroom_ns))
    return "none has a headroom: that needs costs, and the peak that 'opline run' measures";
  if (key == SortKey::kFlops && none_has([](const Row& row) { return row.cost.flops; }))
    return "the FLOPs of none are known";
  if (key == SortKey::kMemory && none_has(&Row::memory)) return "the memory of none is known";
  if (key == SortKey::kFirstRun && none_has(&Row::first_run))
    return "the steps of the first run are not known";
  return nullptr;
}

using Children = std::map<std::optional<std::string>, std::vector<Row>>;

void AppendSubtrees(const std::optional<std::string>& parent, Children& children,
                    std::vector<Row>& rows) {
  for (Row& row : children[parent]) {
    const std::string id = row.id;
    rows.push_back(std::move(row));
    AppendSubtrees(id, children, rows);
  }
}

// The chosen rows with their ancestors, each module followed by those inside it.
std::vector<Row> AsTree(std::vector<Row> all, const std::vector<Row>& chosen) {
  std::map<std::string, std::optional<std::string>> parents;
  for (const Row& row : all) parents[row.id] = row.subtree ? row.subtree->parent : std::nullopt;
  std::set<std::string> shown;
  for (const Row& row : chosen) {
    for (std::optional id = row.id; id && shown.insert(*id).second;) id = parents[*id];
  }
  Children children;
  for (Row& row : all) {
    if (shown.contains(row.id)) children[parents[row.id]].push_back(std::move(row));
  }
  std::vector<Row> rows;
  AppendSubtrees(std::nullopt, children, rows);
  return rows;
}

}  // namespace

Status CheckOptions(const ReportOptions& options) {
  if (options.depth > 0 && options.by != Grouping::kModule) {
    return Error{"--depth cuts the tree of modules", "add --by module"};
  }
  for (const std::string& dim : options.selection.dims) OPLINE_TRY(DimensionRange::Parse(dim));
  const RE2 pattern(options.filter.value_or(""), RE2::Quiet);
  if (pattern.ok()) return {};
  return Error{fmt::format("--filter '{}' is not a regular expression: {}", pattern.pattern(),
                           pattern.error()),
               "put a backslash before each of ( ) [ ] * + ? that should match itself"};
}

Status CheckSortKey(const ReportOptions& options, const CounterTable& counters) {
  if (options.sort != SortKey::kCounter) return {};
  std::vector<std::string> names;
  for (const CounterSummary& summary : counters.summaries) {
    if (summary.by_step) names.push_back(summary.key);
  }
  if (std::ranges::count(names, options.sort_counter) > 0) return {};
  return Error{
      fmt::format("--sort cannot be '{}': no instrument of that name measured these steps",
                  options.sort_counter),
      names.empty()
          ? "record with --instruments, or choose an order that --help lists, such as total"
          : "choose an order that --help lists, or one of " + Join(names, ", ")};
}

void ArrangeRows(std::vector<Row> rows, const ReportOptions& options, Report& report) {
  constexpr std::size_t kFewestInPipeline = 25;
  const Graph& graph = report.model.graph;
  const bool as_tree = options.for_people && options.by == Grouping::kModule;
  const bool ranks_by_typical = options.for_people && options.by != Grouping::kThread;
  const SortKey by_time = ranks_by_typical ? SortKey::kTypical : SortKey::kTotal;
  if (const char* lacking = WhatIsLacking(options.sort.value_or(by_time), rows)) {
    report.warnings.push_back(fmt::format("rows are in order of time, since {}", lacking));
    report.sort.reset();
  }
  Sort(rows, report.sort.value_or(by_time), options.sort_counter, report, as_tree);
  if (report.pools_unasked && !rows.empty())
    report.costliest = *std::ranges::max_element(rows, {}, &Row::typical_ns);
  report.hidden_rows = rows.size();
  const auto hide = [&](const Row& row, int sign) {
    report.hidden_ns += sign * row.typical_ns.value_or(0);
    if (row.device) report.hidden_launching += sign * row.host;
  };
  for (const Row& row : rows) hide(row, 1);
  std::vector<Row> all = as_tree ? rows : std::vector<Row>();

  if (options.filter) {
    const RE2 pattern(*options.filter, RE2::Quiet);
    std::erase_if(rows, [&](const Row& row) { return !Matches(pattern, row, graph); });
  }
  report.cut_by_top = options.top > 0 && rows.size() > options.top;
  if (report.cut_by_top) rows.resize(options.top);
  if (options.top > 0 && options.for_people)
    report.hidden_scopes = KeepLongestScopes(report.scopes, options.top);
  if (options.top > 0 && report.pipeline)
    report.pipeline->hidden_rows =
        KeepLongestScopes(report.pipeline->rows, std::max(options.top, kFewestInPipeline));
  report.rows = as_tree ? AsTree(std::move(all), rows) : std::move(rows);
  report.hidden_rows -= report.rows.size();
  for (const Row& row : report.rows) hide(row, -1);
}

}  // namespace opline
