// The reader of ONNX and .ort files, and the edits that are made to a model which it accepts.
#include "exercise.h"
#include "models/onnx/bytes/external_data.h"
#include "models/onnx/bytes/input_edits.h"
#include "models/onnx/bytes/ort_format.h"
#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/bytes/unique_names.h"
#include "models/onnx/containers.h"
#include "models/onnx/reader.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  const std::string_view model(data, size);
  const Result<Graph> graph = onnx::ReadGraph(model);
  if (graph) ExerciseGraph(*graph);
  if (!onnx::Skeleton(model)) return 0;
  onnx::ExternalDataFiles(model), onnx::ContainerInputs(model);
  if (onnx::IsOrtFormat(model)) return 0;
  onnx::WithUniqueNodeNames(model);
  onnx::WithoutInputs(model, {"x"}), onnx::InitializersOfZeros(model);
  onnx::WithFixedDimensions(model, {{"x", {1, 2, 3, 4}}});
  return 0;
}
