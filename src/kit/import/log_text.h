#pragma once

#include <re2/re2.h>

#include <string>
#include <string_view>

#include "base/byte_stream.h"

// Undoes what a terminal, a CI service or a browser did to a program's output.
namespace opline {

// Without escape sequences, and with a plain space for each no-break one.
std::string PlainText(std::string_view text);

// Whether many of its lines end at one column and none goes beyond, as when a terminal wraps them.
bool LooksWrapped(std::string_view text);

// The input as plain text, and without a prefix on each line: a time stamp, a container's name, a
// quotation's mark. `line_start` matches how some line of the format begins. What stands before it,
// and on a neighbouring line too, is the prefix from there on, whatever its digits.
// Both arguments must outlive the result.
ByteStream CleanLog(ByteStream& input, const RE2& line_start);

}  // namespace opline
