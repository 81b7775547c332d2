#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "base/units.h"
#include "graph/graph.h"

namespace opline::tensorrt {

struct Timing {
  std::string name;
  Nanos total{};
  std::optional<Nanos> median;
};

struct Timings {
  std::uint64_t runs = 0;
  std::vector<Timing> steps;
  bool cut_off = false;
};

// What --exportProfile writes, or the table that --dumpProfile prints.
Result<Timings> ReadTimings(ByteStream& input);

struct LayerInfo {
  std::string type;
  std::vector<std::string> sources;  // The ONNX layers, if it says.
  std::vector<Attribute> attributes;
  std::vector<Tensor> outputs;
};

// What --exportLayerInfo writes, by name.
Result<std::map<std::string, LayerInfo>> ReadLayerInfo(ByteStream& input);

}  // namespace opline::tensorrt
