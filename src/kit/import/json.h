#pragma once

#include <rapidjson/document.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/byte_stream.h"
#include "base/json_values.h"
#include "base/units.h"

// For formats that are one JSON tree, and small enough to hold whole.
namespace opline::json {

// It lasts until the stream's next Peek.
Result<std::string_view> ReadWhole(ByteStream& input);

// Parses the value that starts at `offset`, and returns the offset after it. Keys may repeat, and
// keep their order.
Result<std::size_t> Parse(std::string_view text, std::size_t offset, rapidjson::Document& document);

// Empty unless the unit is one of time, and the number is a possible time.
std::optional<Nanos> Time(const Value& number, std::string_view unit);

// Where `"key"` is followed by a colon and `opening`, from `from` on; or npos.
std::size_t FindKey(std::string_view text, std::string_view key, char opening,
                    std::size_t from = 0);

}  // namespace opline::json
