#include "kit/import/log_text.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/strings.h"
#include "kit/import/table_text.h"

namespace opline {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

// The size of the sequence whose bracket the text begins with, or 0.
std::size_t SizeOfSequence(std::string_view text, bool is_escaped) {
  constexpr std::size_t kLongest = 40;
  const std::size_t last = text.substr(0, kLongest).find_first_not_of("0123456789;:?", 1);
  if (last == kNowhere) return 0;
  if (is_escaped) return text[last] >= '@' && text[last] <= '~' ? last + 1 : 0;
  // A page may drop the escape. A name may begin as "[3m" does, so only the usual colours count.
  if (text.starts_with("[m"))
    return text.size() == 2 || IsLineEnd(text[2]) || text[2] == '[' ? 2 : 0;
  static const RE2 colour(R"(\[(?:0?0|0?1|(?:0?\d;)*(?:3\d|9[0-7]))m)", RE2::Latin1);
  return text[last] == 'm' && RE2::FullMatch(text.substr(0, last + 1), colour) ? last + 1 : 0;
}

std::string WithoutSequences(std::string_view text) {
  // Pagers and pages show the escape as a caret or a symbol.
  constexpr std::array<std::string_view, 6> kEscapes = {"\x1b",   "^[",   "\uFFFD",
                                                        "\u241B", "#x1B", "#033"};
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t bracket = 0; (bracket = text.find('[', bracket)) != kNowhere;) {
    std::string_view before = text.substr(0, bracket);
    const bool is_escaped = std::ranges::any_of(
        kEscapes, [&](std::string_view escape) { return RemoveSuffix(before, escape); });
    const std::size_t size = SizeOfSequence(text.substr(bracket), is_escaped);
    if (size == 0) {
      ++bracket;
      continue;
    }
    plain += before;
    text.remove_prefix(std::exchange(bracket, 0) + size);
  }
  return std::move(plain += text);
}

// The first line, without its end.
std::string_view FirstLine(std::string_view text) {
  return {text.begin(), std::find_if(text.begin(), text.end(), IsLineEnd)};
}

// How much of the line is the prefix, with any digits and blanks; 0 if it has none.
std::size_t SizeOfPrefix(std::string_view line, std::string_view prefix) {
  std::size_t at = 0;
  for (std::size_t i = 0; i < prefix.size(); ++i) {
    if (IsSpaceOrTab(prefix[i]) || (i > 0 && IsDigit(prefix[i]) && IsDigit(prefix[i - 1])))
      continue;
    while (at < line.size() && IsSpaceOrTab(line[at])) ++at;
    const bool is_number = IsDigit(prefix[i]);
    if (at == line.size() || (is_number ? !IsDigit(line[at]) : line[at] != prefix[i])) return 0;
    do {
      ++at;
    } while (is_number && at < line.size() && IsDigit(line[at]));
  }
  return at;
}

class LogCleaner {
 public:
  LogCleaner(ByteStream& input, const RE2& line_start) : input_(&input), line_start_(&line_start) {}

  Result<std::size_t> operator()(char* out, std::size_t room) {
    while (sent_ == clean_.size()) {
      const std::string_view lines = NextLines();
      if (lines.empty()) {
        OPLINE_TRY(input_->status());
        return std::size_t{0};
      }
      Clean(PlainText(lines));
      input_->Skip(lines.size());
    }
    const std::size_t size = clean_.copy(out, room, sent_);
    sent_ += size;
    return size;
  }

 private:
  // Whole lines, unless one is longer than all that is read at a time.
  std::string_view NextLines() {
    constexpr std::size_t kBytes = 256 << 10;
    const std::string_view text = input_->Peek(kBytes).substr(0, kBytes);
    const std::size_t last = text.size() < kBytes ? kNowhere : text.find_last_of("\r\n");
    return last == kNowhere ? text : text.substr(0, last + 1);
  }

  void Clean(std::string_view text) {
    clean_.clear();
    sent_ = 0;
    std::size_t done = 0;
    re2::StringPiece found;
    for (std::size_t from = 0;
         line_start_->Match(text, from, text.size(), RE2::UNANCHORED, &found, 1);) {
      const auto start = static_cast<std::size_t>(found.data() - text.data());
      const std::size_t line = text.substr(0, start).find_last_of("\r\n") + 1;
      from = start + std::max<std::size_t>(FirstLine(text.substr(start)).size(), 1);
      // The first prefix holds for the lines before it too.
      if (prefix_) AppendWithoutPrefix(text.substr(done, line - done));
      if (prefix_) done = line;
      prefix_ = PrefixBetween(text, line, start, from);
    }
    AppendWithoutPrefix(text.substr(done));
  }

  static std::string PrefixBetween(std::string_view text, std::size_t line, std::size_t start,
                                   std::size_t end) {
    constexpr std::size_t kLongest = 300;
    std::string_view prefix = text.substr(line, start - line);
    // These are of the format: brackets, and a spreadsheet's quotes and empty cells.
    prefix = prefix.substr(0, prefix.find_last_not_of(" \t\"{[,;") + 1);
    if (prefix.empty() || prefix.size() > kLongest) return "";
    std::string_view above = text.substr(0, line), below = text.substr(end);
    above = above.substr(0, above.find_last_not_of("\r\n") + 1);
    above.remove_prefix(above.find_last_of("\r\n") + 1);
    below.remove_prefix(std::min(below.find_first_not_of("\r\n"), below.size()));
    const bool is_repeated =
        SizeOfPrefix(FirstLine(below), prefix) > 0 || SizeOfPrefix(above, prefix) > 0;
    return std::string(is_repeated ? prefix : "");
  }

  void AppendWithoutPrefix(std::string_view lines) {
    if (!prefix_ || prefix_->empty()) {
      clean_ += lines;
      return;
    }
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, FirstLine(lines).size() + 1);
      clean_ += line.substr(SizeOfPrefix(line, *prefix_));
      lines.remove_prefix(line.size());
    }
  }

  ByteStream* input_;
  const RE2* line_start_;
  std::optional<std::string> prefix_;  // As it last stood. Empty until a line has shown it.
  std::string clean_;
  std::size_t sent_ = 0;
};

}  // namespace

std::string PlainText(std::string_view text) {
  std::string plain = WithoutSequences(text);
  if (plain.find('\xc2') == kNowhere && plain.find('\xe2') == kNowhere) return plain;
  static const RE2 no_break(R"(\xc2\xa0|\xe2\x80[\x87\xaf])", RE2::Latin1);
  RE2::GlobalReplace(&plain, no_break, " ");
  return plain;
}

bool LooksWrapped(std::string_view text) {
  constexpr std::size_t kNarrowest = 60;
  std::size_t widest = 0, previous = 0, broken = 0;
  for (std::string_view line : Split(text, "\n")) {
    RemoveSuffix(line, "\r");
    if (line.size() > widest) widest = line.size(), broken = 0;
    broken += previous == widest && !line.empty() && line.size() < widest ? 1 : 0;
    previous = line.size();
  }
  return widest >= kNarrowest && broken >= 2;
}

ByteStream CleanLog(ByteStream& input, const RE2& line_start) {
  return ByteStream::FromSource(LogCleaner(input, line_start));
}

}  // namespace opline
