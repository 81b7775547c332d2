#include "runtimes/onnxruntime/abi/trace/digit_groups.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "runtimes/onnxruntime/abi/trace/event_reader.h"

namespace opline::onnxruntime {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
// This holds thousands of events, which take more than 1000 microseconds.
constexpr std::size_t kWindowBytes = 1 << 20;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsBetweenDigits(std::string_view text, std::size_t at) {
  return at > 0 && at + 1 < text.size() && !IsDigit(text[at]) && IsDigit(text[at - 1]) &&
         IsDigit(text[at + 1]);
}

// Four digits in a row show that a point in that file marks a fraction.
bool HasDigitGroups(std::string_view text) {
  bool has_separator = false;
  for (std::size_t begin = 0; (begin = text.find(R"("pid" :)", begin)) != kNowhere;) {
    const std::size_t end = text.find(R"(,"ph" : "X","name" :)", begin);
    if (end == kNowhere) break;
    for (std::size_t digits = 0; begin < end; ++begin) {
      digits = IsDigit(text[begin]) ? digits + 1 : 0;
      if (digits == 4) return false;
      has_separator = has_separator || IsBetweenDigits(text, begin);
    }
  }
  return has_separator;
}

// In a list a comma parts two numbers.
void AppendUngrouped(std::string_view json, std::string& out) {
  bool is_in_string = false;
  bool follows_key = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (!is_in_string && IsBetweenDigits(json, i) && (c != ',' || follows_key)) continue;
    if (c == '"') is_in_string = !is_in_string;
    if (c != ' ' && !IsDigit(c)) follows_key = c == ':';
    out += c;
  }
}

void AppendLine(std::string_view line, std::string& out) {
  // A name can hold anything, line ends too, and stays as it is.
  const std::size_t before = line.find(kBeforeName);
  const std::size_t after = line.rfind(kAfterName);
  const std::size_t begin = before == kNowhere ? 0 : before;
  const std::size_t end =
      after == kNowhere || after < begin ? line.size() : after + kAfterName.size();
  AppendUngrouped(line.substr(0, begin), out);
  out += line.substr(begin, end - begin);
  AppendUngrouped(line.substr(end), out);
}

}  // namespace

std::optional<ByteStream> WithoutDigitGroups(ByteStream& input) {
  if (!HasDigitGroups(input.Peek(kWindowBytes).substr(0, kWindowBytes))) return std::nullopt;
  return ByteStream::FromSource(
      [&input, ready = std::string()](char* out, std::size_t room) mutable -> Result<std::size_t> {
        while (ready.size() < room) {
          const std::string_view text = input.Peek(kWindowBytes).substr(0, kWindowBytes);
          if (text.empty()) break;
          const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
          AppendLine(line, ready);
          input.Skip(line.size());
        }
        OPLINE_TRY(input.status());
        const std::size_t size = ready.copy(out, room);
        ready.erase(0, size);
        return size;
      });
}

}  // namespace opline::onnxruntime
