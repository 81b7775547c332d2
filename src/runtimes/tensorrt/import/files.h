#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "base/units.h"
#include "kit/import/stated_total.h"
#include "runtimes/tensorrt/resolve/step_names.h"

namespace opline::tensorrt {

struct Timing {
  std::string name;
  Nanos total{};
  std::optional<Nanos> median;
};

struct Timings {
  std::string model;                  // Empty unless a log names it.
  std::optional<std::uint64_t> runs;  // Without it, the times are those of one.
  std::vector<Timing> steps;
  bool cut_off = false;
  std::size_t unread_rows = 0;
  std::optional<StatedTotal> total;
};

// What --exportProfile writes, or each table that --dumpProfile printed.
Result<std::vector<Timings>> ReadTimings(ByteStream& given);

// What --exportLayerInfo writes, by name.
Result<std::map<std::string, LayerInfo>> ReadLayerInfo(ByteStream& input);

}  // namespace opline::tensorrt
