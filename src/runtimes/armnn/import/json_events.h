#pragma once

#include <string>
#include <vector>

#include "kit/import/json.h"

namespace opline::armnn {

// One value for each inference.
using Series = std::vector<Nanos>;

struct JsonKernel {
  std::string name;  // With its sizes.
  bool on_opencl;
  Series durations;
};

// An event of Arm NN's JSON profile, whichever version wrote it.
struct JsonEvent {
  std::string key;   // "RefPooling2dWorkload_Execute_#10". Old versions get a number too.
  std::string name;  // Without the number.
  std::string guid;
  Series durations;
  Series starts;  // Empty in old versions.
  std::vector<JsonKernel> kernels;
  std::vector<JsonEvent> children;
};

Result<JsonEvent> ReadEventTree(std::string_view key, const json::Value& object);

}  // namespace opline::armnn
