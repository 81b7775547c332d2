#include "exercise.h"
#include "models/tflite/reader.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  const auto open = size % 2 == 0 ? tflite::OpenExtents::kUnknown : tflite::OpenExtents::kAsStored;
  if (const Result<Graph> graph = tflite::ReadGraph({data, size}, open)) ExerciseGraph(*graph);
  return 0;
}
