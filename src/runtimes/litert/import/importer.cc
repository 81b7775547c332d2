#include "runtimes/litert/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/amounts.h"
#include "base/strings.h"
#include "kit/import/averages.h"
#include "runtimes/litert/import/tables.h"

namespace opline::litert {
namespace {

bool IsWholeDelegate(const TableRow& row) {
  return !row.name.starts_with("Delegate/") && Contains(AsciiLower(row.type), "delegate");
}

std::string BackendOf(const TableRow& row) {
  if (!row.name.starts_with("Delegate/") && !IsWholeDelegate(row)) return "CPU";
  // XNNPACK's own names have a layout and a type in brackets.
  const bool is_xnnpack = Contains(AsciiLower(row.type), "xnnpack") || Contains(row.name, " (N");
  return is_xnnpack ? "XNNPACK" : (IsWholeDelegate(row) ? row.type : "delegate");
}

// Old versions list a delegate's operations beside the row that holds their time.
void MoveOutDelegatesOperations(std::vector<Table>& tables) {
  Table inside{"inside delegates", {}, tables.front().timings};
  std::vector<TableRow>& rows = tables.front().rows;
  if (std::none_of(rows.begin(), rows.end(), IsWholeDelegate)) return;
  const auto first = std::stable_partition(
      rows.begin(), rows.end(), [](const TableRow& row) { return row.type != "DelegateOpInvoke"; });
  inside.rows.assign(first, rows.end());
  rows.erase(first, rows.end());
  if (inside.timings) inside.timings = Averages{inside.timings->runs};
  if (!inside.rows.empty()) tables.push_back(std::move(inside));
}

// The rows are rounded, and their calls rounded down, so only a gross difference means anything.
Status CheckAgainstTimings(const Table& table) {
  double sum = 0, calls = 0;
  for (const TableRow& row : table.rows) {
    sum += static_cast<double>(row.mean.count()) * static_cast<double>(row.calls);
    calls += static_cast<double>(row.calls);
  }
  if (!table.timings || !table.timings->mean) return {};
  const auto expected = static_cast<double>(table.timings->mean->count());
  if (sum <= 3 * expected + 1000 * calls) return {};
  return Error{fmt::format("its rows add up to {} a run, but its Timings line says {}",
                           DurationText(sum), DurationText(expected)),
               "give the file as benchmark_model wrote it; a spreadsheet can take a decimal point "
               "for a mark of thousands"};
}

Status AddModel(const Table& table, bool has_primary, Profile& profile) {
  static const RE2 operator_name(R"((?s)\[(.*)\]:(\d{1,9}))", RE2::Latin1);
  OPLINE_TRY(CheckAgainstTimings(table));
  const Averages averages = table.timings.value_or(Averages());
  AveragesBuilder builder(
      profile,
      {.name = table.title, .runtime = "TFLite", .properties = {{"timer", "built-in profiler"}}},
      averages);
  if (has_primary && !table.title.empty())
    builder.model().warnings.push_back(
        "the time of '" + table.title +
        "' may also be in the rows of the primary graph that call it");
  for (const TableRow& row : table.rows) {
    Step step{.name = row.name,
              .type = row.type,
              .backend = BackendOf(row),
              .calls = row.calls * averages.runs.value_or(1)};
    std::string outputs;
    if (std::uint32_t index = 0;
        RE2::FullMatch(row.name, operator_name, &outputs, &index) && !IsWholeDelegate(row)) {
      step.kind = StepKind::kLayer;
      step.layers = {builder.AddLayer(row.name, row.type, index)};
      // A fused operator's result has the names of all its parts, the last one first.
      outputs = Split(outputs, ";,\t").front();
      step.module = outputs.substr(0, Contains(outputs, "/") ? outputs.rfind('/') : 0);
    }
    std::int64_t total = 0;
    if (__builtin_mul_overflow(row.mean.count(), *step.calls, &total)) total = -1;
    OPLINE_TRY(builder.AddStep(std::move(step), Nanos(total)));
  }
  return {};
}

}  // namespace

bool IsTfLiteBenchmark(std::string_view first_bytes) {
  static const RE2 sign(
      R"((?i)node type[^\n]{1,200}times called|Initialized session in [\d.e+]+ms)", RE2::Latin1);
  return RE2::PartialMatch(first_bytes, sign);
}

Result<Profile> ReadTfLiteBenchmark(ByteStream& input) {
  OPLINE_LET(tables, ReadTables(input));
  std::erase_if(tables.all, [](const Table& table) { return table.rows.empty(); });
  if (tables.all.empty())
    return Error{"it has no table of the regular runs' operators",
                 "run benchmark_model with --enable_op_profiling=true, and keep all of its output"};
  MoveOutDelegatesOperations(tables.all);
  Profile profile;
  if (tables.skipped_rows > 0)
    profile.NoteLoss(Count(tables.skipped_rows, "line") + " in a table could not be read");
  if (!std::all_of(tables.all.begin(), tables.all.end(),
                   [](const Table& table) { return table.timings.has_value(); }))
    profile.NoteLoss(
        "the text ends before a table's Timings line, so rows may be missing and the number of "
        "runs is unknown");
  for (const Table& table : tables.all)
    OPLINE_TRY(AddModel(table, tables.all.front().title.empty(), profile));
  return profile;
}

}  // namespace opline::litert
