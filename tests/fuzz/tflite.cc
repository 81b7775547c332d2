#include "exercise.h"
#include "models/tflite/edits.h"
#include "models/tflite/reader.h"
#include "models/tflite/signatures.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  const auto open = size % 2 == 0 ? tflite::OpenExtents::kUnknown : tflite::OpenExtents::kAsStored;
  if (const Result<Graph> graph = tflite::ReadGraph({data, size}, open)) ExerciseGraph(*graph);
  tflite::ReadSignatures({data, size});
  std::string copy(data, size);
  tflite::RemoveOutputs(copy, size % 3 / 2, {1, 3});
  const tflite::HiddenState hidden(copy);
  return 0;
}
