#include "kit/import/trace_events/reader.h"

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <simdjson.h>

#include <algorithm>

#include "base/strings.h"
#include "base/text.h"
#include "kit/import/decimal.h"
#include "kit/import/json.h"

namespace opline::trace_events {
namespace {

namespace lazy = simdjson::ondemand;

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kWindowBytes = 128 << 10;  // With its index, it stays in the cache.
constexpr std::size_t kMostEventBytes = 64 << 20;
constexpr std::string_view kSpace = " \t\r\n";

std::string_view TrimEnd(std::string_view text) {
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

// Just after the last "}" that a comma and a "{" follow. That ends an event, or an object in one.
std::size_t LastLikelyEnd(std::string_view text) {
  for (std::size_t open = text.rfind('{'); open != kNone && open > 0;
       open = text.rfind('{', open - 1)) {
    std::string_view before = TrimEnd(text.substr(0, open));
    if (RemoveSuffix(before, ",") && (before = TrimEnd(before)).ends_with('}'))
      return before.size();
  }
  return 0;
}

// Parses whole windows of events with simdjson.
class WindowParser {
 public:
  WindowParser(std::span<const std::string_view> arguments,
               const std::function<void(const Event&)>& on_event)
      : arguments_(arguments), on_event_(on_event) {
    for (const std::string_view name : arguments)
      initials_[static_cast<unsigned char>(name.front())] = true;
  }

  // Hands over the sound events that the text begins with, and returns how many bytes they take.
  std::size_t Parse(std::string_view text, std::size_t& count) {
    // Without a closing event, a "]" of the file's own could pass for ours.
    buffer_.assign("[").append(text).append(",{}]");
    has_escapes_ = text.find('\\') != kNone;
    const std::size_t size = buffer_.size();
    buffer_.append(simdjson::SIMDJSON_PADDING, ' ');
    lazy::document document;
    lazy::array events;
    if (parser_.iterate(buffer_.data(), size, buffer_.size()).get(document) != kOk ||
        document.get_array().get(events) != kOk)
      return 0;
    std::size_t taken = 0;
    for (auto element : events) {
      Event event;
      const char* next = nullptr;
      if (!ReadEvent(element, event) || document.current_location().get(next) != kOk) break;
      const auto end = static_cast<std::size_t>(next - buffer_.data() - 1);
      if (end > text.size()) break;
      taken = end;
      ++count;
      on_event_(event);
      if (*next != ',') break;
    }
    return taken;
  }

 private:
  static constexpr simdjson::error_code kOk = simdjson::SUCCESS;

  template <typename Visit>
  static bool ForEachMember(simdjson::simdjson_result<lazy::value> value, Visit visit) {
    lazy::object object;
    if (value.get_object().get(object) != kOk) return false;
    for (auto member : object) {
      lazy::field field;
      if (std::move(member).get(field) != kOk || !visit(field.key(), field.value())) return false;
    }
    return true;
  }

  [[gnu::always_inline]] bool ReadText(lazy::value& value, std::string_view& text) const {
    text = TrimEnd(value.raw_json_token());
    const char first = text.empty() ? ' ' : text.front();
    if (first >= '0' && first <= '9') return true;
    if (first != '"' || (has_escapes_ && text.find('\\') != kNone))
      return ReadRareText(value, text);
    text = text.substr(1, text.size() - 2);
    return true;
  }

  static bool ReadRareText(lazy::value& value, std::string_view& text) {
    if (text.starts_with('"')) return value.get_string().get(text) == kOk;
    // simdjson checks only what it converts.
    if (!text.starts_with('[')) return text.find_first_of("-{tfnNI") == 0;
    lazy::array array;
    if (value.get_array().get(array) != kOk || array.raw_json().get(text) != kOk) return false;
    text = text.substr(0, text.rfind(']') + 1);
    return true;
  }

  bool ReadEvent(simdjson::simdjson_result<lazy::value> element, Event& event) const {
    const auto read_argument = [&](lazy::raw_json_string key, lazy::value& value) {
      if (!initials_[static_cast<unsigned char>(*key.raw())]) return true;
      for (std::size_t i = 0; i < arguments_.size(); ++i) {
        if (*key.raw() == arguments_[i].front() && key.unsafe_is_equal(arguments_[i]))
          return ReadText(value, event.arguments[i]);
      }
      return true;
    };
    return ForEachMember(element, [&](lazy::raw_json_string key, lazy::value& value) {
      const auto is = [&](std::string_view name) {
        return std::string_view(key.raw(), name.size()) == name;
      };
      if (is("ph\"")) return ReadText(value, event.phase);
      if (is("cat\"")) return ReadText(value, event.category);
      if (is("name\"")) return ReadText(value, event.name);
      if (is("pid\"")) return ReadText(value, event.process);
      if (is("tid\"")) return ReadText(value, event.thread);
      if (is("ts\"")) return ReadText(value, event.time);
      if (is("dur\"")) return ReadText(value, event.duration);
      if (!is("args\"") || arguments_.empty() || !value.raw_json_token().starts_with('{'))
        return true;
      // NOLINTNEXTLINE(performance-move-const-arg): a result is made only from an rvalue.
      return ForEachMember(std::move(value), read_argument);
    });
  }

  std::span<const std::string_view> arguments_;
  const std::function<void(const Event&)>& on_event_;
  std::array<bool, 256> initials_{};  // Of the arguments.
  lazy::parser parser_;
  std::string buffer_;
  bool has_escapes_ = false;
};

struct Extent {
  std::size_t size = 0;  // Of the sound value that the text begins with, or 0.
  bool needs_more = false;
};

Extent FirstValue(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::BaseReaderHandler<> ignore;
  const rapidjson::ParseResult result =
      rapidjson::Reader()
          .Parse<rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseIterativeFlag |
                 rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag>(stream,
                                                                                         ignore);
  return result ? Extent{stream.Tell()} : Extent{0, stream.Tell() == text.size()};
}

// Where the next event begins, going by the indentation of the one that the text begins with.
std::size_t NextLikelyBegin(std::string_view text, std::string_view indentation) {
  return std::min(text.find("\n" + std::string(indentation) + "{"), text.find("\n]"));
}

class ArrayReader {
 public:
  ArrayReader(ByteStream& input, WindowParser& parser, Repair repair)
      : input_(input), parser_(parser), repair_(repair) {}

  Result<Damage> Read() {
    for (std::string_view text;
         !(text = input_.Peek(kWindowBytes).substr(0, kWindowBytes)).empty();) {
      if (const std::size_t next = text.find_first_not_of(" \t\r\n,"); next != 0) {
        const std::string_view gap = text.substr(0, next);
        if (gap.find('\n') != kNone) indentation_ = gap.substr(gap.rfind('\n') + 1);
        input_.Skip(gap.size());
        continue;
      }
      if (text.front() == ']') return damage_;
      // After a failure the rest of that window goes one by one, or each fault would cost a window.
      const std::size_t taken =
          input_.offset() < careful_until_
              ? 0
              : parser_.Parse(text.substr(0, LastLikelyEnd(text)), damage_.events);
      input_.Skip(taken);
      if (taken >= text.size() / 2 && taken > 0) continue;
      if (input_.offset() >= careful_until_) careful_until_ = input_.offset() + text.size() - taken;
      if (taken == 0) OPLINE_TRY(ReadOne());
      if (damage_.cut_off) return damage_;
    }
    damage_.left_open = true;
    return damage_;
  }

 private:
  Status ReadOne() {
    std::size_t wanted = kWindowBytes;
    std::string_view text = input_.Peek(wanted);
    Extent extent = FirstValue(text);
    for (; extent.needs_more && text.size() >= wanted;
         extent = FirstValue(text = input_.Peek(wanted))) {
      if ((wanted = 2 * text.size()) > 2 * kMostEventBytes)
        return Error{"one of its events is past the limit of 64 MiB", "check that it is a trace"};
    }
    std::size_t size = extent.size;
    std::string mended(text.substr(0, size));
    if (size == 0) {
      size = std::min(NextLikelyBegin(text, indentation_), text.size());
      if (repair_ != nullptr) mended = repair_(text.substr(0, size)).value_or("");
      mended.resize(FirstValue(mended).size);
      damage_.cut_off = mended.empty() && size == text.size();
    }
    if (!damage_.cut_off && parser_.Parse(mended, damage_.events) == 0 &&
        parser_.Parse(ValidUtf8(mended), damage_.events) == 0)
      ++damage_.unreadable;
    input_.Skip(size);
    return {};
  }

  ByteStream& input_;
  WindowParser& parser_;
  Repair repair_;
  Damage damage_;
  std::size_t careful_until_ = 0;
  std::string indentation_;
};

// Just after the array's opening bracket. A pasted trace may follow a code fence or a prompt.
std::size_t FindEvents(std::string_view text) {
  const auto skip_space = [&](std::size_t from) {
    return std::min(text.find_first_not_of(kSpace, from), text.size());
  };
  std::size_t first = skip_space(0);
  if (text.substr(first).starts_with("```")) first = skip_space(text.find('\n', first));
  if (text.substr(first).starts_with('[')) {
    const std::string_view inside = text.substr(skip_space(first + 1));
    if (inside.empty() || inside.front() == '{' || inside.front() == ']') return first + 1;
  }
  const std::size_t key = json::FindKey(text, "traceEvents", '[');
  return key == kNone ? kNone : text.find('[', key) + 1;
}

}  // namespace

std::optional<std::pair<Nanos, Nanos>> Event::Span() const {
  const std::optional<Nanos> begin = ParseTime(time, TimeUnit::kMicroseconds);
  const std::optional<Nanos> length = ParseTime(duration, TimeUnit::kMicroseconds);
  return begin && length >= Nanos(0) ? std::optional(std::pair(*begin, *begin + *length))
                                     : std::nullopt;
}

void Damage::NoteIn(Profile& profile) const {
  if (cut_off)
    profile.NoteLoss(
        "the file is cut off, or stops being JSON: only what is whole before that is reported");
  if (unreadable > 0) profile.NoteLoss(Count(unreadable, "event") + " could not be read");
}

bool LooksLikeTrace(std::string_view first_bytes) {
  const std::size_t events = FindEvents(first_bytes);
  const std::size_t first = events == kNone ? kNone : first_bytes.find_first_not_of(kSpace, events);
  return first != kNone && (first_bytes[first] == '{' || first_bytes[first] == ']');
}

Result<Damage> Read(ByteStream& input, std::span<const std::string_view> arguments,
                    const std::function<void(const Event&)>& on_event, Repair repair) {
  std::size_t start = FindEvents(input.Peek(kWindowBytes));
  if (start == kNone) start = FindEvents(input.Peek(kMostEventBytes));
  if (start == kNone) return Error{"it has no traceEvents", "give the file as it was written"};
  input.Skip(start);
  WindowParser parser(arguments, on_event);
  Result<Damage> damage = ArrayReader(input, parser, repair).Read();
  OPLINE_TRY(input.status());
  return damage;
}

}  // namespace opline::trace_events
