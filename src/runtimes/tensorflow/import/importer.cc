// A timeline has a process for each device. A GPU's holds the launches, and its streams have their
// own. Further ones repeat what those hold.
#include "runtimes/tensorflow/import/importer.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/strings.h"
#include "kit/import/trace_events/spans.h"
#include "profile/intervals.h"

namespace opline::tensorflow {
namespace {

enum Argument { kName, kOperator };
constexpr std::array<std::string_view, 2> kArguments = {"name", "op"};

class TimelineReader {
 public:
  Result<Profile> Read(ByteStream& input) && {
    OPLINE_LET(damage, trace_events::Read(input, kArguments,
                                          [&](const trace_events::Event& event) { Add(event); }));
    damage.cut_off = damage.cut_off || damage.left_open;
    damage.NoteIn(profile_);
    const std::vector<trace_events::Span> spans = pairer_.Finish(profile_);
    std::vector<TimedInterval> intervals;
    for (const trace_events::Span& span : spans) {
      const Source& source = sources_[span.what];
      if (RoleOf(source) == Role::kHost)
        intervals.push_back({span.thread, span.begin, span.end, StepOf(source)});
    }
    for (const trace_events::Span& span : spans) {
      if (RoleOf(sources_[span.what]) == Role::kStream) AddKernel(span);
    }
    if (intervals.empty() && profile_.held.kernels.empty())
      return Error{"it holds no operation", "run the session with trace_level=FULL_TRACE"};
    AddTimeline(std::move(intervals), std::chrono::microseconds(1), profile_);
    profile_.loose_model = model_;
    return std::move(profile_);
  }

 private:
  enum class Role { kHost, kStream, kRepetition };
  struct Source {
    std::string process;
    std::string node;
    std::string type;
  };

  void Add(const trace_events::Event& event) {
    if (std::string_view title = event.arguments[kName];
        event.name == "process_name" && RemoveSuffix(title, " Compute")) {
      devices_[std::string(event.process)] = title;
      has_executor_ = has_executor_ || title.starts_with("/job:");
      has_stream_ = has_stream_ || (Contains(title, "/stream:") && !title.ends_with(":all"));
    }
    pairer_.Add(event, [&] {
      const std::string_view node =
          event.arguments[kName].empty() ? event.name : event.arguments[kName];
      const std::uint32_t number = keys_.Of(Join(std::array{event.process, node}, "\n"));
      if (number == sources_.size())
        sources_.push_back(
            {std::string(event.process), std::string(node), std::string(event.name)});
      return number;
    });
  }

  Role RoleOf(const Source& source) {
    const std::string& device = devices_[source.process];
    if (device.ends_with("/memcpy") || device.ends_with("/stream:all"))
      return has_stream_ ? Role::kRepetition : Role::kStream;
    if (Contains(device, "/stream:")) return Role::kStream;
    return device.starts_with("/host:") && has_executor_ ? Role::kRepetition : Role::kHost;
  }

  // "GPU:0", of "/job:localhost/replica:0/task:0/device:GPU:0" or of "/gpu:0/stream:7".
  std::string ShortNameOf(const Source& source) {
    static const RE2 device(R"((?i)\b([a-z]PU:\d+))", RE2::Latin1);
    std::string name;
    RE2::PartialMatch(devices_[source.process], device, &name);
    return name;
  }

  StepId StepOf(const Source& source) {
    const auto [entry, is_new] = steps_.try_emplace(source.node);
    if (!is_new) return entry->second;
    Graph& graph = profile_.models[model_].graph;
    const NodeId layer = graph.nodes.Add({.name = source.node,
                                          .type = source.type,
                                          .index = static_cast<std::uint32_t>(graph.nodes.size())});
    graph.subgraphs[kMainGraph].nodes.push_back(layer);
    const std::string backend = ShortNameOf(source);
    return entry->second =
               profile_.steps.Add({.model = model_,
                                   .name = source.node,
                                   .type = source.type,
                                   .backend = backend,
                                   .launch_only = AsciiLower(backend).starts_with("gpu"),
                                   .kind = StepKind::kLayer,
                                   .layers = {layer}});
  }

  NameId NameOf(const std::string& text) {
    const auto [entry, is_new] = names_.try_emplace(text);
    return is_new ? entry->second = profile_.names.Add(text) : entry->second;
  }

  void AddKernel(const trace_events::Span& span) {
    const Source& source = sources_[span.what];
    const std::string& device = devices_[source.process];
    const auto step = steps_.find(source.node);
    const bool has_step = step != steps_.end();
    profile_.held.kernels.push_back(
        {.name = NameOf(has_step ? source.type : source.node),
         .device = NameOf(ShortNameOf(source)),
         .queue = NameOf(device.substr(device.rfind('/') + 1)),
         .place = {has_step ? std::optional(step->second) : std::nullopt},
         .begin = span.begin,
         .duration = span.end - span.begin});
  }

  Profile profile_;
  ModelId model_ = profile_.models.Add(
      {.runtime = "TensorFlow", .properties = {{"timer", "built-in profiler"}}});
  trace_events::SpanPairer pairer_;
  trace_events::Interner keys_;
  std::vector<Source> sources_;                 // By key.
  std::map<std::string, std::string> devices_;  // By process.
  bool has_executor_ = false;
  bool has_stream_ = false;
  std::map<std::string, StepId> steps_;
  std::map<std::string, NameId> names_;
};

}  // namespace

bool IsTimeline(std::string_view first_bytes) {
  static const RE2 sign(R"re("name"\s*:\s*"/(job|device|gpu|cpu):[^"]* Compute")re", RE2::Latin1);
  return trace_events::LooksLikeTrace(first_bytes) && RE2::PartialMatch(first_bytes, sign);
}

Result<Profile> ReadTimeline(ByteStream& input) { return TimelineReader().Read(input); }

}  // namespace opline::tensorflow
