#pragma once

#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "profile/profile.h"

// The "Run Order" tables of benchmark_model's regular runs, and of LiteRT's own profiler.
namespace opline::litert {

struct TableRow {
  std::string type;
  std::string name;
  Nanos mean{};             // Of one call.
  std::uint64_t calls = 0;  // In one run, or in LiteRT's own table in all of them.
  // These are known only in a table with a column of starts.
  double share = 0;
  Nanos first_begin{};
  Nanos first_end{};
};

struct Table {
  std::string title;  // Empty for the primary graph.
  std::vector<TableRow> rows;
  std::optional<Averages> timings;  // Empty if the text ends before them.
  std::optional<Nanos> last_total;  // Of the last run, or in LiteRT's own table of all of them.
};

struct Benchmark {
  std::string model;  // Empty unless the log names it.
  std::vector<Table> tables;
};

struct Tables {
  std::vector<Benchmark> benchmarks;
  std::size_t skipped_rows = 0;
};

Result<Tables> ReadTables(ByteStream& input);

}  // namespace opline::litert
