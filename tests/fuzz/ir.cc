#include "exercise.h"
#include "models/ir/format.h"
#include "runtimes/openvino/resolve/claims.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  ir::WeightFiles({data, size});
  if (const Result<Graph> graph = ir::ReadGraph({data, size})) {
    ExerciseGraph(*graph);
    openvino::ClaimLayers(*graph, *graph);
  }
  return 0;
}
