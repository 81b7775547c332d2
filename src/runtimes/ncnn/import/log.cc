#include "runtimes/ncnn/import/log.h"

#include <re2/re2.h>

#include <algorithm>
#include <unordered_map>

#include "base/strings.h"
#include "kit/import/decimal.h"
#include "kit/import/log_text.h"
#include "kit/import/table_text.h"

namespace opline::ncnn {
namespace {

// "[ 16,  16,   2 *8]": the innermost extent is first, and the last is packed in eights.
std::optional<Shape> ReadShape(std::string_view text) {
  static const RE2 packed(R"(\[([\d, ]+)\*(\d{1,2})\])", RE2::Latin1);
  std::string extents;
  std::int64_t packing = 0;
  if (!RE2::PartialMatch(text, packed, &extents, &packing)) return std::nullopt;
  Shape shape;
  for (const std::string_view extent : Split(extents, ",")) {
    const std::optional<std::int32_t> number = ParseNumber<std::int32_t>(Trim(extent));
    if (!number) return std::nullopt;
    shape.push_back(*number);
  }
  shape.back() *= packing;
  std::ranges::reverse(shape);
  return shape;
}

class LogReader {
 public:
  Result<LayerLog> Read(ByteStream& input) && {
    static const RE2 line_start("loop_count = ", RE2::Latin1);
    ByteStream log = CleanLog(input, line_start);
    LineReader lines(log);
    for (std::string_view line; lines.Next(line);) {
      if (!AddCall(line)) AddOther(line);
    }
    OPLINE_TRY(log.status());
    EndModel();
    return std::move(log_);
  }

 private:
  // "Convolution    conv1    4.00ms    | [227, 227, 3 *1] -> [113, 113, 8 *8]". Types and names
  // have no spaces, so whatever stands before them does not matter.
  bool AddCall(std::string_view line) {
    std::string_view before = Trim(line.substr(0, line.rfind('|')));
    const std::string_view after = line.substr(std::min(line.rfind('|'), line.size()));
    const bool is_on_gpu = RemoveSuffix(before, "us");
    if (after.empty() || (!is_on_gpu && !RemoveSuffix(before, "ms"))) return false;
    RemoveSuffix(before, "l");  // Some versions print "lus".
    const std::optional<Nanos> time = ParseTime(
        TakeLastWord(before), is_on_gpu ? TimeUnit::kMicroseconds : TimeUnit::kMilliseconds);
    const std::string_view name = TakeLastWord(before), type = TakeLastWord(before);
    if (!time || *time < Nanos(0) || *time > std::chrono::hours(1) || type.empty()) return false;
    key_.assign(type).append(" ").append(name);
    const auto [entry, is_new] = numbers_.try_emplace(key_, model_.layers.size());
    if (is_new) {
      const std::size_t arrow = std::min(after.find("->"), after.size());
      model_.layers.push_back({std::string(type), std::string(name), is_on_gpu,
                               ReadShape(after.substr(0, arrow)), ReadShape(after.substr(arrow))});
      shapes_.emplace_back(Trim(after));
    } else if (shapes_[entry->second] != Trim(after)) {
      model_.layers[entry->second].input = model_.layers[entry->second].output = std::nullopt;
    }
    model_.calls.push_back({entry->second, *time});
    return true;
  }

  void AddOther(std::string_view line) {
    static const RE2 loops(R"(loop_count = (\d{1,9}))", RE2::Latin1);
    static const RE2 result(R"((\S+)\s+min =\s*\S+\s+max =\s*\S+\s+avg =\s*(\d+\.\d\d))",
                            RE2::Latin1);
    static const RE2 part_of_call(R"(\d\.\d\d[mu]s\s+\||\*\d+\] ->)", RE2::Latin1);
    std::string name, mean;
    if (std::size_t count = 0; RE2::PartialMatch(line, loops, &count)) {
      EndModel();
      loop_count_ = count;
    } else if (RE2::PartialMatch(line, result, &name, &mean)) {
      model_.name = name;
      model_.mean = ParseMilliseconds(mean);
      EndModel();
    } else if (RE2::PartialMatch(line, part_of_call)) {
      ++log_.unread_lines;
    }
  }

  void EndModel() {
    model_.timed_passes = loop_count_;
    if (!model_.calls.empty()) log_.models.push_back(std::move(model_));
    model_ = {};
    numbers_.clear();
    shapes_.clear();
  }

  LayerLog log_;
  LoggedModel model_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<std::string> shapes_;  // As each layer first printed them.
  std::optional<std::size_t> loop_count_;
  std::string key_;
};

}  // namespace

Result<LayerLog> ReadLayerLog(ByteStream& input) { return LogReader().Read(input); }

}  // namespace opline::ncnn
