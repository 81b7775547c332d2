#include "exercise.h"
#include "models/etrecord/format.h"
#include "models/pte/reader.h"
#include "runtimes/executorch/resolve/facts.h"

// A .pte, or the ETRecord that goes with one.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  for (const auto read : {pte::ReadGraph, etrecord::ReadGraph}) {
    Result<Graph> graph = read({data, size});
    if (!graph) continue;
    executorch::DeclareOperators(*graph);
    ExerciseGraph(*graph);
  }
  return 0;
}
