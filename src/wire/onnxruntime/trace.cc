#include "wire/onnxruntime/trace.h"

#include <rapidjson/document.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/strings.h"
#include "base/units.h"
#include "wire/onnxruntime/event_reader.h"

namespace opline::ort {
namespace {

using Json = rapidjson::Value;

const Json& Member(const Json& object, const char* key) {
  static const Json kNull;
  if (!object.IsObject()) return kNull;
  const auto member = object.FindMember(key);
  return member == object.MemberEnd() ? kNull : member->value;
}

std::string_view Text(const Json& value) {
  return value.IsString() ? std::string_view(value.GetString(), value.GetStringLength()) : "";
}

std::optional<std::int64_t> MicrosToNanos(const Json& value) {
  constexpr std::int64_t kLimit = kMaxTimeNs / 2 / 1000;
  if (!value.IsNumber() || !(value.GetDouble() >= 0 && value.GetDouble() < kLimit)) return {};
  return value.IsInt64() ? value.GetInt64() * 1000
                         : static_cast<std::int64_t>(value.GetDouble() * 1000);
}

std::string DataType(std::string_view name) {
  if (name == "float") return "float32";
  if (name == "double") return "float64";
  RemovePrefix(name, "ML");
  RemoveSuffix(name, "_t");
  return AsciiLower(name);
}

// [{"float": [1, 16]}, ...]
std::vector<TensorType> Types(const Json& list) {
  std::vector<TensorType> types;
  if (!list.IsArray()) return types;
  for (const Json& entry : list.GetArray()) {
    TensorType& type = types.emplace_back();
    if (!entry.IsObject() || entry.ObjectEmpty() || !entry.MemberBegin()->value.IsArray()) continue;
    type.data_type = DataType(Text(entry.MemberBegin()->name));
    Shape& shape = type.shape.emplace();
    for (const Json& extent : entry.MemberBegin()->value.GetArray()) {
      shape.push_back(extent.IsInt64() ? extent.GetInt64() : kUnknownExtent);
    }
  }
  return types;
}

void KeepWhatAgrees(std::vector<TensorType>& known, const std::vector<TensorType>& seen) {
  if (known.size() != seen.size()) return known.clear();
  for (std::size_t i = 0; i < known.size(); ++i) KeepCommon(known[i].shape, seen[i].shape);
}

class TraceBuilder {
 public:
  void Add(const Json& event) {
    ++trace_.events;
    const std::string_view category = Text(Member(event, "cat"));
    std::string_view name = Text(Member(event, "name"));
    if (category == "Kernel") ++trace_.device_events;
    const bool is_run = category == "Session" && name == "model_run";
    if (!is_run && (category != "Node" || !RemoveSuffix(name, "_kernel_time"))) return;
    const auto begin = MicrosToNanos(Member(event, "ts"));
    const auto duration = MicrosToNanos(Member(event, "dur"));
    if (!begin || !duration) {
      ++trace_.unreadable_events;
      return;
    }
    const Json& thread = Member(event, "tid");
    trace_.spans.push_back({.begin_ns = *begin,
                            .end_ns = *begin + *duration,
                            .node = is_run ? TraceSpan::kRun : Intern(name, Member(event, "args")),
                            .thread = thread.IsUint() ? thread.GetUint() : 0,
                            .file_order = static_cast<std::uint32_t>(trace_.spans.size()),
                            .depth = 0});
  }

  Trace Finish() && {
    std::sort(trace_.spans.begin(), trace_.spans.end(), [](const auto& a, const auto& b) {
      return std::tie(a.thread, a.begin_ns, b.end_ns, b.file_order) <
             std::tie(b.thread, b.begin_ns, a.end_ns, a.file_order);
    });
    SeparateByPlace(Nest());
    return std::move(trace_);
  }

 private:
  std::uint32_t Intern(std::string_view name, const Json& args) {
    const std::string_view type = Text(Member(args, "op_name"));
    const std::string_view index = Text(Member(args, "node_index"));
    std::string_view backend = Text(Member(args, "provider"));
    RemoveSuffix(backend, "ExecutionProvider");
    const auto [entry, is_new] =
        by_key_.try_emplace(Join(std::array{name, type, index, backend}, "\n"), distinct_.size());
    std::vector<TensorType> inputs = Types(Member(args, "input_type_shape"));
    std::vector<TensorType> outputs = Types(Member(args, "output_type_shape"));
    if (is_new) {
      distinct_.push_back({std::string(name), std::string(type), std::string(backend),
                           ParseNumber<std::int64_t>(index).value_or(-1), std::move(inputs),
                           std::move(outputs)});
    } else {
      KeepWhatAgrees(distinct_[entry->second].inputs, inputs);
      KeepWhatAgrees(distinct_[entry->second].outputs, outputs);
    }
    return entry->second;
  }

  // Beginnings and durations are each cut to whole microseconds, so a span can seem to begin as its
  // parent ends, or to outlast it by one. The file's order settles the first case.
  static bool Encloses(const TraceSpan& outer, const TraceSpan& span) {
    if (outer.thread != span.thread) return false;
    return span.begin_ns < outer.end_ns ||
           (span.begin_ns == outer.end_ns && span.begin_ns > outer.begin_ns &&
            span.file_order < outer.file_order && span.end_ns - span.begin_ns <= 1000);
  }

  // Returns the position of each span's parent, or its own if it has none.
  std::vector<std::size_t> Nest() {
    std::vector<TraceSpan>& spans = trace_.spans;
    std::vector<std::size_t> parents(spans.size());
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      while (!open.empty() && !Encloses(spans[open.back()], spans[i])) open.pop_back();
      for (auto outer = open.rbegin();
           outer != open.rend() && spans[*outer].end_ns < spans[i].end_ns; ++outer) {
        spans[*outer].end_ns = spans[i].end_ns;
      }
      spans[i].depth = static_cast<std::uint32_t>(open.size());
      parents[i] = open.empty() ? i : open.back();
      open.push_back(i);
    }
    return parents;
  }

  // The branches of an If may use the same names, and only all of a branch's steps tell which ran.
  void SeparateByPlace(const std::vector<std::size_t>& parents) {
    constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
    std::vector<TraceSpan>& spans = trace_.spans;
    std::unordered_map<std::size_t, std::uint64_t> branches;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      const std::uint32_t parent = spans[parents[i]].node;
      if (parents[i] == i || parent == TraceSpan::kRun || distinct_[parent].type != "If") continue;
      branches[parents[i]] = (branches[parents[i]] + spans[i].node + 1) * kMultiplier;
    }
    std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>, std::uint32_t> by_place;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      if (spans[i].node == TraceSpan::kRun) continue;
      const bool nested = parents[i] != i;
      const auto branch = nested ? branches.find(parents[i]) : branches.end();
      const auto [entry, is_new] =
          by_place.try_emplace({nested ? spans[parents[i]].node : TraceSpan::kRun,
                                branch == branches.end() ? 0 : branch->second, spans[i].node},
                               trace_.nodes.size());
      if (is_new) trace_.nodes.push_back(distinct_[spans[i].node]);
      spans[i].node = entry->second;
    }
  }

  Trace trace_;
  std::vector<TraceNode> distinct_;
  std::unordered_map<std::string, std::uint32_t> by_key_;
};

}  // namespace

bool IsTrace(std::string_view first_bytes) {
  const std::string_view events = InsideArray(first_bytes);
  return Contains(events, "\"cat\"") &&
         (Contains(events, "_kernel_time\"") || Contains(events, "\"session_initialization\"") ||
          Contains(events, "\"model_loading_"));
}

Result<Trace> ReadTrace(ByteStream& input) {
  TraceBuilder builder;
  const EventArrayDamage damage = ReadEventArray(input, [&](const Json& e) { builder.Add(e); });
  OPLINE_TRY(input.status());
  Trace trace = std::move(builder).Finish();
  trace.unreadable_events += damage.unreadable;
  trace.cut_off = damage.cut_off;
  return trace;
}

bool IsAsynchronous(std::string_view backend) {
  return IsOneOf(AsciiLower(backend), {"cuda", "cudaplugin", "tensorrt", "nvtensorrtrtx", "rocm",
                                       "migraphx", "dml", "cann", "webgpu", "js"});
}

bool WaitsForDevice(const TraceNode& node) {
  return node.type == "MemcpyToHost" && IsAsynchronous(node.backend);
}

}  // namespace opline::ort
