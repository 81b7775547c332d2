#include "kit/import/table_text.h"

#include <algorithm>

#include "base/strings.h"
#include "kit/import/decimal.h"

namespace opline {

std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpaceOrTab(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpaceOrTab(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view TakeWord(std::string_view& text) {
  const char* begin = std::find_if_not(text.begin(), text.end(), IsSpaceOrTab);
  const char* end = std::find_if(begin, text.end(), IsSpaceOrTab);
  text = {end, text.end()};
  return {begin, end};
}

std::string_view TakeLastWord(std::string_view& text) {
  text = Trim(text);
  const std::string_view word(std::find_if(text.rbegin(), text.rend(), IsSpaceOrTab).base(),
                              text.end());
  text.remove_suffix(word.size());
  return word;
}

bool LineReader::Next(std::string_view& line) {
  constexpr std::size_t kLongest = 1 << 20;
  const auto find_end = [](std::string_view text) {
    return static_cast<std::size_t>(
        std::find_if(text.begin(), text.end(), [](char c) { return c == '\r' || c == '\n'; }) -
        text.begin());
  };
  std::string_view text = input_.Peek(1 << 12);
  if (text.empty()) return false;
  if (find_end(text) + 1 >= text.size()) text = input_.Peek(kLongest);
  line = text.substr(0, find_end(text));
  was_ended_ = line.size() < text.size();
  input_.Skip(line.size() +
              (text.substr(line.size()).starts_with("\r\n") ? 2 : (was_ended_ ? 1 : 0)));
  ++number_;
  return true;
}

std::vector<std::string> SplitCells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"' && is_quoted && line.substr(i).starts_with("\"\"")) {
      cells.back() += line[i++];
    } else if (c == '"' && (is_quoted || Trim(cells.back()).empty())) {
      is_quoted = !is_quoted;
    } else if (c == separator && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(Trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

char SeparatorAfter(std::string_view header, std::string_view title) {
  const std::size_t found = AsciiLower(header).find(title);
  const std::size_t next =
      found == std::string::npos ? found : header.find_first_not_of("\"] ", found + title.size());
  return next != std::string::npos && Contains(",;\t|", header.substr(next, 1)) ? header[next]
                                                                                : '\0';
}

std::optional<Nanos> ParseMilliseconds(std::string cell) {
  const std::size_t last = cell.find_last_of(".,");
  if (last != std::string::npos && Contains(cell, ".") && Contains(cell, ","))
    std::erase(cell, cell[last] == '.' ? ',' : '.');
  std::replace(cell.begin(), cell.end(), ',', '.');
  const std::optional<Nanos> time = ParseTime(cell, TimeUnit::kMilliseconds);
  return time >= Nanos(0) ? time : std::nullopt;
}

}  // namespace opline
