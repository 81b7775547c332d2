#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "base/units.h"
#include "runtimes/tensorrt/resolve/step_names.h"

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

// What --exportLayerInfo writes, by name.
Result<std::map<std::string, LayerInfo>> ReadLayerInfo(ByteStream& input);

}  // namespace opline::tensorrt
