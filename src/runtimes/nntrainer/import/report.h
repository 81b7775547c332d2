#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "base/units.h"

// What a GenericProfileListener prints.
namespace opline::nntrainer {

// Its times are whole microseconds, so `mean` is rounded down.
struct TimedKey {
  std::string name;
  Nanos mean;
  Nanos sum;
};

struct MemoryRow {
  enum Kind { kAllocation, kRelease, kAnnotation };

  Kind kind;
  std::uint64_t size = 0;
  std::uint64_t total = 0;  // After it.
  std::string text;         // The label and the further columns, or the annotation.
};

struct Report {
  std::vector<TimedKey> keys;      // In the order in which they were registered.
  std::vector<std::string> blank;  // Keys with no more calls than the warm-up.
  std::vector<MemoryRow> memory;
  std::optional<std::uint64_t> peak;
  bool has_whole_table = false;
  std::size_t unread_lines = 0;
};

bool IsHeaderOfTimes(std::string_view text);
std::vector<Report> ReadReports(ByteStream& input);

}  // namespace opline::nntrainer
