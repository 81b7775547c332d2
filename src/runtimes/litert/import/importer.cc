#include "runtimes/litert/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "kit/import/averages.h"
#include "kit/import/stated_total.h"
#include "runtimes/litert/import/own_table.h"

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

StatedTotal CompareWithRows(const Table& table, Nanos stated) {
  double sum = 0, rounding = 0;
  for (const TableRow& row : table.rows) {
    const auto mean = static_cast<double>(row.mean.count()), calls = static_cast<double>(row.calls);
    sum += mean * calls;
    // Calls in a run are rounded down, and vary in any graph but the primary one.
    rounding += 1000 * calls + (table.title.empty() && row.calls > 0 ? 0 : mean);
  }
  const auto time = [](double amount) {
    return Nanos(std::llround(std::min(amount, static_cast<double>(kMaxTimeNs) / 8)));
  };
  return {time(sum), time(static_cast<double>(stated.count())), time(rounding)};
}

Status CheckAgainst(const Table& table, std::optional<Nanos> stated, Profile& profile) {
  if (!stated) return {};
  const StatedTotal total = CompareWithRows(table, *stated);
  // Old versions count a delegate's time twice among the rows.
  if (total.rows > 3 * total.stated + total.rounding)
    return Error{total.Text(),
                 "give the file as benchmark_model wrote it; a spreadsheet can take a decimal "
                 "point for a mark of thousands"};
  if (total.RowsFallShort()) profile.NoteLoss("rows are missing: " + total.Text());
  return {};
}

// Its rows count their calls over all runs.
Status AddModel(const Table& table, const std::string& name, bool has_primary, Profile& profile) {
  static const RE2 operator_name(R"((?s)\[(.*)\]:(\d{1,9}))", RE2::Latin1);
  AveragesBuilder builder(
      profile, {.name = name, .runtime = "TFLite", .properties = {{"timer", "built-in profiler"}}},
      table.timings.value_or(Averages()));
  if (has_primary && !table.title.empty())
    builder.model().warnings.push_back(
        "the time of '" + table.title +
        "' may also be in the rows of the primary graph that call it");
  for (const TableRow& row : table.rows) {
    Step step{.name = row.name, .type = row.type, .backend = BackendOf(row), .calls = row.calls};
    std::string outputs;
    if (std::uint32_t index = 0;
        RE2::FullMatch(row.name, operator_name, &outputs, &index) && !IsWholeDelegate(row)) {
      step.kind = StepKind::kLayer;
      step.layers = {builder.AddLayer(row.name, row.type, index)};
      // A fused operator's result has the names of all its parts, the last one first.
      outputs = Split(outputs, ";,").front();
      step.module = outputs.substr(0, Contains(outputs, "/") ? outputs.rfind('/') : 0);
    }
    std::int64_t total = 0;
    if (__builtin_mul_overflow(row.mean.count(), *step.calls, &total)) total = -1;
    OPLINE_TRY(builder.AddStep(std::move(step), Nanos(total)));
  }
  return {};
}

Status AddBenchmark(Benchmark benchmark, bool is_one_of_several, Profile& profile) {
  std::vector<Table>& tables = benchmark.tables;
  if (!std::ranges::all_of(tables, [](const Table& table) { return table.timings.has_value(); }))
    profile.NoteLoss(
        "the text ends before a table's Timings line, so rows may be missing and the number of "
        "runs is unknown");
  if (IsLiteRtsOwn(tables.front())) {
    OPLINE_TRY(CheckAgainst(tables.front(), tables.front().last_total, profile));
    tables = AsBenchmarkTables(std::move(tables.front()), profile);
  } else {
    for (const Table& table : tables)
      OPLINE_TRY(CheckAgainst(table, table.timings.value_or(Averages()).mean, profile));
    MoveOutDelegatesOperations(tables);
    for (Table& table : tables) {
      for (TableRow& row : table.rows)
        row.calls *= table.timings.value_or(Averages()).runs.value_or(1);
    }
  }
  for (const Table& table : tables) {
    std::string name = table.title.empty() ? benchmark.model : table.title;
    if (is_one_of_several && !table.title.empty() && !benchmark.model.empty())
      name = benchmark.model + ", " + table.title;
    OPLINE_TRY(AddModel(table, name, tables.front().title.empty(), profile));
  }
  return {};
}

}  // namespace

bool IsTfLiteBenchmark(std::string_view first_bytes) {
  static const RE2 sign(
      R"((?i)node type[^\n]{1,200}times called|Initialized session in [\d.e+]+ms|Inference timings in us: |= BENCHMARK RESULTS =)",
      RE2::Latin1);
  return RE2::PartialMatch(first_bytes, sign);
}

Result<Profile> ReadTfLiteBenchmark(ByteStream& input) {
  OPLINE_LET(tables, ReadTables(input));
  for (Benchmark& benchmark : tables.benchmarks)
    std::erase_if(benchmark.tables, [](const Table& table) { return table.rows.empty(); });
  const std::size_t empty =
      std::erase_if(tables.benchmarks, [](const Benchmark& one) { return one.tables.empty(); });
  if (tables.benchmarks.empty())
    return Error{"it has no table of the regular runs' operators",
                 "run benchmark_model with --enable_op_profiling=true, or LiteRT's with "
                 "--use_profiler, and keep all of its output"};
  Profile profile;
  if (tables.skipped_rows > 0)
    profile.NoteLoss(Count(tables.skipped_rows, "line") + " in a table could not be read");
  if (empty > 0) profile.NoteLoss(Count(empty, "benchmark") + " in the log had no table");
  for (Benchmark& benchmark : tables.benchmarks)
    OPLINE_TRY(AddBenchmark(std::move(benchmark), tables.benchmarks.size() > 1, profile));
  return profile;
}

}  // namespace opline::litert
