#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// The shapes that a run is given, as bytes that are quick to build and compare. For each input: its
// name, a zero byte, its rank (-1 if unknown) and its extents, all as native 64-bit integers.
namespace opline::hook {

void AppendShape(std::string& shapes, std::string_view name,
                 std::optional<std::span<const std::int64_t>> extents);

// Equal shapes get equal ids. Empty ones stand for inputs of which nothing is known.
opline_id InputsId(const std::string& shapes);

}  // namespace opline::hook
