#pragma once

#include "runtimes/litert/import/tables.h"

namespace opline::litert {

// Whether LiteRT's own profiler printed it, and not benchmark_model.
bool IsLiteRtsOwn(const Table& table);

// That table has the rows of all subgraphs, although their time is in the operator that calls them.
// This parts them as benchmark_model does, and finds the number of runs. Calls stay those of all
// runs.
std::vector<Table> AsBenchmarkTables(Table table, Profile& profile);

}  // namespace opline::litert
