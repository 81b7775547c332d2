#pragma once

#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "profile/profile.h"

// The tables of benchmark_app, as its CSV has them and as -pc prints them.
namespace opline::openvino {

struct CounterRow {
  std::string name;
  std::string type;
  std::string kernel;
  bool ran = false;
  Nanos time{};
};

// Of one request in flight, or their mean.
struct CounterTable {
  std::string model;  // Empty unless a log names it.
  bool begins_benchmark = false;
  bool is_sorted = false;  // By time, and not in order of execution.
  bool has_total = false;
  std::vector<CounterRow> rows;
};

// Notes in the profile what is missing from them.
Result<std::vector<CounterTable>> ReadCounters(ByteStream& input, Profile& profile);

}  // namespace opline::openvino
