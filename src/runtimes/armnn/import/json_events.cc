#include "runtimes/armnn/import/json_events.h"

#include <fmt/core.h>

#include "base/strings.h"

namespace opline::armnn {
namespace {

constexpr int kMaxDepth = 64;

std::string_view WithoutNumber(std::string_view key) {
  const std::size_t mark = key.rfind("_#");
  return mark != std::string_view::npos && ParseNumber<int>(key.substr(mark + 2))
             ? key.substr(0, mark)
             : key;
}

Result<Series> ReadSeries(std::string_view key, const json::Value& measurement) {
  // Their sums must not overflow. Starts are not summed.
  const Nanos longest = Contains(key, "(Start)") ? Nanos::max() : std::chrono::hours(1);
  const std::string_view unit = json::Text(json::Member(measurement, "unit"));
  Series series;
  for (const json::Value& number : json::Member(measurement, "raw").GetArray()) {
    const std::optional<Nanos> time = json::Time(number, unit);
    if (!time || *time > longest)
      return Error{fmt::format("'{}' has a value that is not a time in '{}'", key, unit),
                   "give the file as Arm NN wrote it"};
    series.push_back(*time);
  }
  return series;
}

class TreeReader {
 public:
  Result<JsonEvent> Read(std::string_view key, const json::Value& object, int depth) {
    if (depth > kMaxDepth)
      return Error{"its events are nested more than 64 deep", "give the file as Arm NN wrote it"};
    JsonEvent event{std::string(key), std::string(WithoutNumber(key)),
                    std::string(json::Text(json::Member(object, "GUID")))};
    ++events_;
    if (event.key == event.name) event.key += fmt::format("_#{}", events_);
    // In old versions an event is its own measurement.
    const bool is_old = json::Member(object, "raw").IsArray();
    if (is_old) OPLINE_TRY(Measure("Wall clock time", object, event, event));
    for (const auto& member : object.GetObject()) {
      const std::string_view inner = json::Text(member.name);
      if (!member.value.IsObject()) continue;
      const bool is_measurement =
          is_old ? Contains(inner, "KernelTimer/") : json::Member(member.value, "raw").IsArray();
      if (is_measurement) {
        // There, kernels follow their workload instead of lying in it.
        OPLINE_TRY(Measure(WithoutNumber(inner), member.value, event,
                           is_old && !event.children.empty() ? event.children.back() : event));
      } else {
        OPLINE_LET(child, Read(inner, member.value, depth + 1));
        event.children.push_back(std::move(child));
      }
    }
    return event;
  }

 private:
  static Status Measure(std::string_view name, const json::Value& measurement, JsonEvent& event,
                        JsonEvent& launcher) {
    const bool is_kernel = Contains(name, "KernelTimer/");
    if (!is_kernel && !IsOneOf(name, {"Wall clock time", "Wall clock time (Start)"})) return {};
    if (!json::Member(measurement, "raw").IsArray())
      return Error{fmt::format("'{}' has no values", name), "give the file as Arm NN wrote it"};
    OPLINE_LET(series, ReadSeries(name, measurement));
    if (!is_kernel) {
      (name == "Wall clock time" ? event.durations : event.starts) = std::move(series);
      return {};
    }
    const std::size_t colon = name.find(": ");
    launcher.kernels.push_back(
        {std::string(colon == std::string_view::npos ? name : name.substr(colon + 2)),
         name.starts_with("OpenCl"), std::move(series)});
    return {};
  }

  int events_ = 0;
};

}  // namespace

Result<JsonEvent> ReadEventTree(std::string_view key, const json::Value& object) {
  return TreeReader().Read(key, object, 0);
}

}  // namespace opline::armnn
