#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_stream.h"
#include "base/units.h"

// Tables as tools print them, and as spreadsheets save them again.
namespace opline {

inline bool IsSpaceOrTab(char c) { return c == ' ' || c == '\t'; }

std::string_view Trim(std::string_view text);

// These take a word off the text. Spaces and tabs part the words.
std::string_view TakeWord(std::string_view& text);
std::string_view TakeLastWord(std::string_view& text);

// Any kind of line end. `next` gives false at the end of the input.
class LineReader {
 public:
  explicit LineReader(ByteStream& input) : input_(input) {}

  // The line lasts until the next call. One past 1 MiB is cut into several.
  bool Next(std::string_view& line);
  std::size_t number() const { return number_; }
  bool line_was_ended() const { return was_ended_; }

 private:
  ByteStream& input_;
  std::size_t number_ = 0;
  bool was_ended_ = true;
};

// Trimmed and unquoted, without the empty ones at the end.
std::vector<std::string> SplitCells(std::string_view line, char separator);

// The separator that follows the title in a table's header, or 0.
char SeparatorAfter(std::string_view header, std::string_view title);

// A comma can be the decimal mark. Where it might as well group thousands, the caller has a total
// to check against.
std::optional<Nanos> ParseMilliseconds(std::string cell);

}  // namespace opline
