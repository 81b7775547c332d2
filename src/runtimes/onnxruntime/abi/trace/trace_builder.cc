#include "runtimes/onnxruntime/abi/trace/trace_builder.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/strings.h"
#include "base/units.h"
#include "runtimes/onnxruntime/abi/trace/step_names.h"

namespace opline::onnxruntime {
namespace {

void KeepWhatAgrees(std::vector<TensorType>& known, const std::vector<TensorType>& seen) {
  if (known.size() != seen.size()) return known.clear();
  for (std::size_t i = 0; i < known.size(); ++i) KeepCommon(known[i].shape, seen[i].shape);
}

// Beginnings and durations are each cut to whole microseconds, so a span can seem to begin as its
// parent ends, or to outlast it by one. The file's order settles the first case.
bool Encloses(const TraceSpan& outer, const TraceSpan& span) {
  if (outer.thread != span.thread) return false;
  return span.begin_ns < outer.end_ns ||
         (span.begin_ns == outer.end_ns && span.begin_ns > outer.begin_ns &&
          span.file_order < outer.file_order && span.end_ns - span.begin_ns <= 1000);
}

}  // namespace

std::optional<Times> TraceBuilder::IfPossible(std::optional<Times> times) {
  constexpr std::int64_t kYear = kLongestDuration.count();
  // The runtime counts from when profiling began, but a tool may have shifted the whole file.
  if (times && times->end_ns > 0 && times->end_ns - times->begin_ns <= kYear) {
    if (!first_begin_ns_) first_begin_ns_ = times->begin_ns;
    if (times->begin_ns <= kYear || std::abs(times->begin_ns - *first_begin_ns_) <= kYear)
      return times;
  }
  ++trace_.impossible_times;
  return std::nullopt;
}

std::uint32_t TraceBuilder::Add(const Event& event, Times times, std::uint32_t thread) {
  const std::uint32_t node = event.is_run() ? TraceSpan::kRun : Intern(event);
  trace_.spans.push_back({times.begin_ns, times.end_ns, node, thread,
                          static_cast<std::uint32_t>(trace_.spans.size()), 0});
  return node;
}

std::uint32_t TraceBuilder::Intern(Event event) {
  RemoveSuffix(event.name, Event::kNodeSuffix);
  RemoveSuffix(event.provider, "ExecutionProvider");
  key_.clear();
  for (const std::string_view part : {event.name, event.type, event.index, event.provider})
    key_.append(part).push_back('\n');
  const auto [entry, is_new] = by_key_.try_emplace(key_, distinct_.size());
  if (is_new)
    distinct_.push_back({std::string(event.name), std::string(event.type),
                         std::string(event.provider),
                         ParseNumber<std::int64_t>(event.index).value_or(-1)});
  return entry->second;
}

void TraceBuilder::NoteTypes(std::uint32_t node, std::vector<TensorType> inputs,
                             std::vector<TensorType> outputs) {
  if (node == typed_) {
    distinct_[node].inputs = std::move(inputs);
    distinct_[typed_++].outputs = std::move(outputs);
    return;
  }
  KeepWhatAgrees(distinct_[node].inputs, inputs);
  KeepWhatAgrees(distinct_[node].outputs, outputs);
}

Trace TraceBuilder::Finish() && {
  std::sort(trace_.spans.begin(), trace_.spans.end(), [](const auto& a, const auto& b) {
    return std::tie(a.thread, a.begin_ns, b.end_ns, b.file_order) <
           std::tie(b.thread, b.begin_ns, a.end_ns, a.file_order);
  });
  SeparateByPlace(Nest());
  if (!queued_.empty()) PlaceQueuedKernels(queued_, trace_);
  return std::move(trace_);
}

// Returns the position of each span's parent, or its own if it has none.
std::vector<std::size_t> TraceBuilder::Nest() {
  std::vector<TraceSpan>& spans = trace_.spans;
  std::vector<std::size_t> parents(spans.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    while (!open.empty() && !Encloses(spans[open.back()], spans[i])) open.pop_back();
    for (auto outer = open.rbegin(); outer != open.rend() && spans[*outer].end_ns < spans[i].end_ns;
         ++outer) {
      spans[*outer].end_ns = spans[i].end_ns;
    }
    spans[i].depth = static_cast<std::uint32_t>(open.size());
    parents[i] = open.empty() ? i : open.back();
    open.push_back(i);
  }
  return parents;
}

// The branches of an If may use the same names, and only all of a branch's steps tell which ran.
void TraceBuilder::SeparateByPlace(const std::vector<std::size_t>& parents) {
  constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
  std::vector<TraceSpan>& spans = trace_.spans;
  std::unordered_map<std::size_t, std::uint64_t> branches;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const std::uint32_t parent = spans[parents[i]].node;
    if (parents[i] == i || parent == TraceSpan::kRun || distinct_[parent].type != "If") continue;
    branches[parents[i]] = (branches[parents[i]] + spans[i].node + 1) * kMultiplier;
  }
  std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>, std::uint32_t> by_place;
  std::unordered_map<std::string_view, std::uint32_t> nameless;  // So far in this run, by type.
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (spans[i].node == TraceSpan::kRun) {
      nameless.clear();
      continue;
    }
    const bool nested = parents[i] != i;
    const std::uint32_t parent = nested ? spans[parents[i]].node : TraceSpan::kRun;
    const auto branch = nested ? branches.find(parents[i]) : branches.end();
    const TraceNode& node = distinct_[spans[i].node];
    // Old versions give such a node nothing but its type. In a loop's body order tells nothing.
    const bool goes_by_order =
        node.name.empty() && node.index < 0 && nested && parent == TraceSpan::kRun;
    const std::uint32_t order = goes_by_order ? ++nameless[node.type] : 0;
    const auto [entry, is_new] = by_place.try_emplace(
        {parent, branch == branches.end() ? order : branch->second, spans[i].node},
        trace_.nodes.size());
    if (is_new) trace_.nodes.push_back(node);
    if (is_new && node.name.empty())
      trace_.nodes.back().name =
          node.index < 0 ? NameByOrder(node.type, order) : NameByIndex(node.type, node.index);
    spans[i].node = entry->second;
  }
}

}  // namespace opline::onnxruntime
