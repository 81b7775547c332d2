#include "runtimes/litert/import/own_table.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"

namespace opline::litert {
namespace {

// A mean is printed in whole microseconds, and a share of the total often has more digits.
void RefineMeans(Table& table) {
  constexpr double kShareStep = 1e-5, kMeanStepNs = 1000;
  const auto total = static_cast<double>(table.last_total.value_or(Nanos(0)).count());
  for (TableRow& row : table.rows) {
    const auto calls = static_cast<double>(row.calls);
    const double mean = row.share * total / calls;
    if (total > 0 && total * kShareStep < kMeanStepNs * calls &&
        std::abs(mean - static_cast<double>(row.mean.count())) < kMeanStepNs)
      row.mean = Nanos(std::llround(std::max(mean, 0.0)));
  }
}

}  // namespace

bool IsLiteRtsOwn(const Table& table) {
  return std::ranges::all_of(table.rows, [](const TableRow& row) {
    return row.name.starts_with("[Builtin]:") || row.name.starts_with("[Delegate]:");
  });
}

std::vector<Table> AsBenchmarkTables(Table table, Profile& profile) {
  RefineMeans(table);
  Table primary{"", {}, Averages()}, inner{"inside control flow", {}, Averages()};
  std::optional<TableRow> caller;
  bool may_be_in_call = false;
  std::size_t unsure = 0;
  for (TableRow& row : table.rows) {
    // A delegate's rows have no start, so only their calls tell where they are.
    const bool is_delegated = row.name.starts_with("[Delegate]");
    if (is_delegated) row.name = row.type + row.name.substr(row.name.find(':'));
    if (row.type.starts_with("Delegate/")) row.type.erase(0, row.type.find('/') + 1);
    bool is_inner = false;
    if (caller) {
      if (!is_delegated) may_be_in_call = row.first_begin < caller->first_end;
      // A branch that the first run did not take comes last, with fewer calls than the runs.
      is_inner = row.calls < caller->calls ||
                 (may_be_in_call && (!is_delegated || row.calls > caller->calls));
      const bool runs_body_once = !IsOneOf(caller->type, {"WHILE", "CALL_ONCE"});
      unsure += !is_inner && may_be_in_call && runs_body_once && row.mean <= caller->mean ? 1 : 0;
    }
    if (!is_inner && IsOneOf(row.type, {"WHILE", "IF", "CALL_ONCE", "STABLEHLO_CASE",
                                        "STABLEHLO_COMPOSITE", "STABLEHLO_WHILE"})) {
      caller = row;
      may_be_in_call = true;
    }
    (is_inner ? inner : primary).rows.push_back(row);
  }
  if (unsure > 0)
    profile.warnings.push_back("the time of " + Count(unsure, "delegated row") +
                               " may also be in a branch's or a composite's row");
  const std::uint64_t fewest = std::ranges::min(primary.rows, {}, &TableRow::calls).calls;
  primary.timings->runs = inner.timings->runs = std::max<std::uint64_t>(fewest, 1);
  if (inner.rows.empty()) return {primary};
  return {primary, inner};
}

}  // namespace opline::litert
