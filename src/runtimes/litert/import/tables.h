#pragma once

#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "profile/profile.h"

// The "Run Order" tables of benchmark_model's regular runs.
namespace opline::litert {

struct TableRow {
  std::string type;
  std::string name;
  Nanos mean{};             // Of one call.
  std::uint64_t calls = 0;  // In one run.
};

struct Table {
  std::string title;  // Empty for the primary graph.
  std::vector<TableRow> rows;
  std::optional<Averages> timings;  // Empty if the text ends before them.
};

struct Tables {
  std::vector<Table> all;
  std::size_t skipped_rows = 0;
};

Result<Tables> ReadTables(ByteStream& input);

}  // namespace opline::litert
