#include "runtimes/acl/import/measurements.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "kit/import/work_size.h"

namespace opline::acl {
namespace {

constexpr std::chrono::hours kLongest(1);  // Sums must not overflow.

struct Raw {
  std::string unit;
  std::vector<const json::Value*> values;  // Null where an iteration lacks the key.
};

// By key, without the "Iteration-3" that --print_iterations_figures puts in front.
Result<std::map<std::string, Raw>> Gather(const json::Value& measurements,
                                          std::vector<std::string>& unusable) {
  constexpr std::size_t kMostValues = 1 << 26;
  static const RE2 numbered(R"((?s)Iteration-(\d{1,9})\s+(.*))", RE2::Latin1);
  std::map<std::string, Raw> all;
  std::map<std::string, std::map<int, const json::Value*>> apart;
  std::set<int> iterations;
  for (const auto& member : measurements.GetObject()) {
    std::string key(json::Text(member.name));
    const json::Value& raw = json::Member(member.value, "raw");
    if (!raw.IsArray() || raw.Empty()) {
      unusable.push_back(key);
      continue;
    }
    if (int iteration = 0; RE2::FullMatch(json::Text(member.name), numbered, &iteration, &key)) {
      apart[key][*iterations.insert(iteration).first] = &raw[0];
    } else {
      for (const json::Value& value : raw.GetArray()) all[key].values.push_back(&value);
    }
    all[key].unit = json::Text(json::Member(member.value, "unit"));
  }
  if (apart.size() * iterations.size() > kMostValues)
    return Error{"its iterations have too few keys in common",
                 "run it without --print_iterations_figures"};
  for (auto& [key, values] : apart) {
    for (const int iteration : iterations) all[key].values.push_back(values[iteration]);
    values.clear();
  }
  return all;
}

std::optional<Series> Times(const Raw& raw) {
  Series series;
  for (const json::Value* value : raw.values) {
    series.push_back(value != nullptr ? json::Time(*value, raw.unit) : std::nullopt);
    if (value != nullptr && !series.back()) return std::nullopt;
  }
  return series;
}

Series Between(const Series& from, const Series& to) {
  Series series(std::min(from.size(), to.size()));
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (from[i] && to[i] >= from[i] && *to[i] - *from[i] <= kLongest) series[i] = *to[i] - *from[i];
  }
  return series;
}

// A timer's own values, and the timestamps of the same thing by their marks.
struct Timed {
  Series Durations() {
    return timer.empty() ? Between(stamps["[start]"], stamps["[end]"])
                         : Between(Series(timer.size(), Nanos(0)), timer);
  }

  Series timer;
  std::map<std::string_view, Series> stamps;
};

std::optional<std::uint32_t> TakeNumber(std::string_view& name) {
  const std::size_t mark = name.rfind(" #");
  const auto number = mark == std::string_view::npos
                          ? std::nullopt
                          : ParseNumber<std::uint32_t>(name.substr(mark + 2));
  if (number) name = name.substr(0, mark);
  return number;
}

class MeasurementReader {
 public:
  explicit MeasurementReader(const json::Value& layer_data) {
    if (!layer_data.IsObject()) return;
    for (const auto& member : layer_data.GetObject()) nodes_.insert(json::Text(member.name));
  }

  Result<Measurements> Read(const json::Value& measurements,
                            std::optional<std::size_t> iterations) && {
    OPLINE_LET(all, Gather(measurements, result_.unusable));
    for (const auto& [key, raw] : all) result_.runs = std::max(result_.runs, raw.values.size());
    // With several scales of one instrument, their values share a list and the last one's unit.
    if (iterations && result_.runs > std::max<std::size_t>(*iterations, 1)) {
      return Error{fmt::format("a measurement has {} values for {}, so their units are mixed",
                               result_.runs, Count(*iterations, "iteration")),
                   "give --instruments one scale of each instrument, and not 'all'"};
    }
    for (const auto& [key, raw] : all) {
      OPLINE_LET(is_usable, Add(key, raw));
      if (!is_usable) result_.unusable.push_back(key);
    }
    result_.wall = wall_.Durations();
    for (auto& [key, timed] : kernels_) {
      const auto& [on_opencl, number, name] = key;
      Launch& launch = result_.launches.emplace_back(Identify(name, on_opencl));
      launch.durations = timed.Durations();
      launch.since_queued = Between(timed.stamps["[queued]"], timed.stamps["[start]"]);
      launch.since_submitted = Between(timed.stamps["[flushed]"], timed.stamps["[start]"]);
      if (launch.durations.empty()) result_.unusable.push_back(name);
    }
    return std::move(result_);
  }

 private:
  Result<bool> Add(std::string_view key, const Raw& raw) {
    const std::string_view instrument = key.substr(0, key.find('/'));
    std::string_view name = key.substr(std::min(instrument.size() + 1, key.size()));
    const bool is_wall = IsOneOf(instrument, {"Wall clock", "Wall clock timestamps"});
    const bool on_opencl = IsOneOf(instrument, {"OpenCLTimer", "OpenCLTimestamps"});
    if (!is_wall && !on_opencl && !IsOneOf(instrument, {"SchedulerTimer", "SchedulerTimestamps"}))
      return AddReading(instrument, name, raw);
    // These only tie the two clocks together.
    if (on_opencl && IsOneOf(name, {"Now Wall clock", "Now OpenCL"})) return true;
    // With fewer values, nothing says which runs they are from.
    if (raw.values.size() != result_.runs) return false;
    std::optional<Series> times = Times(raw);
    if (!times)
      return Error{fmt::format("'{}' has a value that is not a time in '{}'", key, raw.unit),
                   "give the file as the library wrote it"};
    std::string_view mark;
    for (const std::string_view known : {"[start]", "[end]", "[queued]", "[flushed]"}) {
      if (instrument.ends_with("imestamps") && mark.empty() && RemovePrefix(name, known))
        mark = known;
    }
    const std::uint32_t number = TakeNumber(name).value_or(0);
    Timed& timed = is_wall ? wall_ : kernels_[{on_opencl, number, std::string(name)}];
    (mark.empty() ? timed.timer : timed.stamps[mark]) = std::move(*times);
    return true;
  }

  bool AddReading(std::string_view instrument, std::string_view name, const Raw& raw) {
    std::string_view unit = raw.unit;
    const double scale = RemovePrefix(unit, "K ") ? 1e3 : (RemovePrefix(unit, "M ") ? 1e6 : 1);
    const bool is_memory = instrument == "OpenCLMemoryUsage";
    const bool per_run =
        raw.values.size() == result_.runs && (!is_memory || name.ends_with(" run"));
    if (!per_run && raw.values.size() != 1) return false;
    const std::optional<std::uint32_t> core = TakeNumber(name);
    Reading reading{{.category = std::string(instrument),
                     .name = std::string(name),
                     .unit = std::string(is_memory && !name.starts_with("Num ") ? "bytes" : unit),
                     .core = core,
                     .absolute = is_memory && Contains(name, "in use"),
                     .selected = true,
                     .around = per_run ? Counter::Level::kRun : Counter::Level::kRecording}};
    for (const json::Value* value : raw.values) {
      if (value == nullptr || !value->IsNumber()) return false;
      reading.values.push_back(value->GetDouble() * scale);
    }
    result_.readings.push_back(std::move(reading));
    return true;
  }

  // Both a node's name and a kernel's may have slashes.
  std::size_t FindEndOfNode(std::string_view name, bool on_opencl) {
    constexpr std::size_t kNone = std::string_view::npos;
    for (std::size_t slash = name.rfind('/'); slash != kNone && slash > 0;
         slash = name.rfind('/', slash - 1)) {
      if (nodes_.contains(name.substr(0, slash))) return slash;
    }
    if (on_opencl) return name.rfind('/');
    // Every node that has a name is listed, so this kernel has none.
    if (!nodes_.empty() || !Contains(name, "/")) return kNone;
    result_.guessed_nodes = true;
    // A kernel's name is its class's, and may go on after a slash.
    return name.rfind('/', std::min(name.find("Kernel/"), name.find("Dispatch/")));
  }

  Launch Identify(std::string_view name, bool on_opencl) {
    Launch launch{.on_opencl = on_opencl, .size = on_opencl ? TakeWorkSize(name) : WorkSize()};
    const std::size_t slash = FindEndOfNode(name, on_opencl);
    if (slash != std::string_view::npos) launch.node = name.substr(0, slash);
    launch.kernel = name.substr(slash + 1);
    return launch;
  }

  std::set<std::string_view> nodes_;
  Measurements result_;
  Timed wall_;
  std::map<std::tuple<bool, std::uint32_t, std::string>, Timed> kernels_;
};

}  // namespace

Result<Measurements> ReadMeasurements(const json::Value& test,
                                      std::optional<std::size_t> iterations) {
  const json::Value& measurements = json::Member(test, "measurements");
  if (!measurements.IsObject()) return Measurements();
  return MeasurementReader(json::Member(test, "layer_data")).Read(measurements, iterations);
}

}  // namespace opline::acl
