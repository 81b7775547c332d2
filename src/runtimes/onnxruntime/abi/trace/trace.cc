#include "runtimes/onnxruntime/abi/trace/trace.h"

#include <rapidjson/document.h>

#include <algorithm>

#include "base/json_values.h"
#include "base/strings.h"
#include "base/units.h"
#include "runtimes/onnxruntime/abi/trace/digit_groups.h"
#include "runtimes/onnxruntime/abi/trace/event_reader.h"
#include "runtimes/onnxruntime/abi/trace/trace_builder.h"

namespace opline::onnxruntime {
namespace {

using Json = json::Value;
using json::Member;
using json::Text;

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

}  // namespace

Result<Trace> ReadTrace(ByteStream& given) {
  std::optional<ByteStream> ungrouped = WithoutDigitGroups(given);
  ByteStream& input = ungrouped ? *ungrouped : given;
  TraceBuilder builder;
  std::size_t events = 0;
  const bool is_whole = ReadEventArray(input, [&](const Json& json) {
    ++events;
    const Json& args = Member(json, "args");
    const Event event{Text(Member(json, "cat")), Text(Member(json, "name")),
                      Text(Member(args, "op_name")), Text(Member(args, "node_index")),
                      Text(Member(args, "provider"))};
    const auto begin = MicrosToNanos(Member(json, "ts"));
    const auto duration = MicrosToNanos(Member(json, "dur"));
    if (!event.is_run() && !event.is_node() && !event.is_queued_kernel()) return;
    const std::optional<Times> times = builder.IfPossible(
        begin && duration ? std::optional(Times{*begin, *begin + *duration}) : std::nullopt);
    if (event.is_queued_kernel()) return builder.AddQueuedKernel(event.name, times);
    if (!times) return;
    const Json& thread = Member(json, "tid");
    const std::uint32_t node = builder.Add(event, *times, thread.IsUint() ? thread.GetUint() : 0);
    if (event.is_node())
      builder.NoteTypes(node, Types(Member(args, "input_type_shape")),
                        Types(Member(args, "output_type_shape")));
  });
  OPLINE_TRY(input.status());
  Trace trace = std::move(builder).Finish();
  trace.events = events;
  trace.cut_off = !is_whole;
  return trace;
}

std::vector<std::string> LossesOf(const Trace& trace) {
  std::vector<std::string> losses;
  if (trace.impossible_times > 0)
    losses.push_back(Count(trace.impossible_times, "event") +
                     " left out, for impossible times: all zero, or off by more than a year");
  if (trace.lost_kernels > 0)
    losses.push_back(Count(trace.lost_kernels, "WebGPU kernel") + " outside any run left out");
  return losses;
}

std::optional<std::string> WarningOfKernelsWithoutSteps(const Trace& trace) {
  const auto count = static_cast<std::size_t>(std::count_if(
      trace.kernels.begin(), trace.kernels.end(), [](const auto& kernel) { return !kernel.step; }));
  if (count == 0) return std::nullopt;
  return Count(count, "WebGPU kernel") +
         " could not be tied to a node, and got rows by name; give each node a name, and turn off "
         "graph capture";
}

std::vector<TensorType> ParseTypes(std::string_view json) {
  rapidjson::Document list;
  list.Parse<rapidjson::kParseIterativeFlag>(json.data(), json.size());
  return Types(list);
}

bool IsAsynchronous(std::string_view backend) {
  return IsOneOf(AsciiLower(backend), {"cuda", "cudaplugin", "tensorrt", "nvtensorrtrtx", "rocm",
                                       "migraphx", "dml", "cann", "webgpu", "js"});
}

bool WaitsForDevice(const TraceNode& node) {
  return node.type == "MemcpyToHost" && IsAsynchronous(node.backend);
}

}  // namespace opline::onnxruntime
