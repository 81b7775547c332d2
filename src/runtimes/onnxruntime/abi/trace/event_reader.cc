#include "runtimes/onnxruntime/abi/trace/event_reader.h"

#include <rapidjson/document.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <optional>
#include <string>
#include <vector>

#include "base/strings.h"

namespace opline::onnxruntime {
namespace {

constexpr std::size_t kMaxEventBytes = 1 << 20;
constexpr std::size_t kNone = std::string_view::npos;

class EventParser {
 public:
  explicit EventParser(const std::function<void(const rapidjson::Value&)>& on_event)
      : on_event_(on_event) {}

  // How many bytes the object at the start of `text` takes, or 0 if there is no sound one.
  std::size_t Parse(std::string_view text) {
    rapidjson::MemoryPoolAllocator<> pool(arena_.data(), arena_.size());
    rapidjson::Document event(&pool);
    rapidjson::MemoryStream stream(text.data(), text.size());
    event.ParseStream<rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseIterativeFlag |
                      rapidjson::kParseNanAndInfFlag>(stream);
    if (event.HasParseError() || !event.IsObject()) return 0;
    on_event_(event);
    return stream.Tell();
  }

  std::size_t ParseWithRawName(std::string_view text) {
    text = text.substr(0, text.find("\n{"));
    const std::string mended = WithEscapedName(text).value_or("");
    const std::size_t size = Parse(mended);
    return size == 0 ? 0 : size + text.size() - mended.size();
  }

 private:
  const std::function<void(const rapidjson::Value&)>& on_event_;
  std::vector<char> arena_ = std::vector<char>(1 << 16);
};

}  // namespace

std::optional<std::string> WithEscapedName(std::string_view text) {
  const std::size_t before = text.find(kBeforeName);
  const std::size_t end = text.rfind(kAfterName);
  const std::size_t begin = before + kBeforeName.size();
  if (before == kNone || end == kNone || end < begin) return std::nullopt;
  rapidjson::StringBuffer name;
  rapidjson::Writer(name).String(&text[begin], static_cast<rapidjson::SizeType>(end - begin));
  return std::string(text.substr(0, begin - 1))
      .append(name.GetString())
      .append(text.substr(end + 1));
}

bool ReadEventArray(ByteStream& input,
                    const std::function<void(const rapidjson::Value&)>& on_event) {
  EventParser parser(on_event);
  std::string_view text = input.Peek(kMaxEventBytes);
  input.Skip(text.find('[') + 1);
  while (!(text = input.Peek(kMaxEventBytes)).empty()) {
    if (const std::size_t next = text.find_first_not_of(" \t\r\n,"); next != 0) {
      input.Skip(std::min(next, text.size()));
      continue;
    }
    if (text.front() == ']') return true;
    std::size_t size = parser.Parse(text);
    if (size == 0) size = parser.ParseWithRawName(text);
    if (size == 0) size = std::min(text.find("\n{"), text.find("\n]"));
    if (size == kNone) break;
    input.Skip(size);
  }
  return false;
}

}  // namespace opline::onnxruntime
