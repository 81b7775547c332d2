#pragma once

#include <unordered_map>

#include "runtimes/onnxruntime/abi/trace/queued_kernels.h"
#include "runtimes/onnxruntime/abi/trace/trace.h"

namespace opline::onnxruntime {

struct Event {
  static constexpr std::string_view kNodeSuffix = "_kernel_time";

  bool is_run() const { return category == "Session" && name == "model_run"; }
  bool is_node() const { return category == "Node" && name.ends_with(kNodeSuffix); }
  bool is_queued_kernel() const { return category == "Api" && name.find('&') != name.rfind('&'); }

  std::string_view category;
  std::string_view name;
  std::string_view type;
  std::string_view index;
  std::string_view provider;
};

// Makes a trace of the events of runs and nodes, whatever parsed them.
class TraceBuilder {
 public:
  // Counts those that no event can have had.
  std::optional<Times> IfPossible(std::optional<Times> times);
  // Returns a number for the node, which counts from 0 in order of appearance, or TraceSpan::kRun.
  std::uint32_t Add(const Event& event, Times times, std::uint32_t thread);
  // One without times still keeps its place in the order.
  void AddQueuedKernel(std::string_view name, std::optional<Times> times) {
    queued_.push_back({std::string(name), times});
  }
  // After a node's first event, and after any other that may differ.
  void NoteTypes(std::uint32_t node, std::vector<TensorType> inputs,
                 std::vector<TensorType> outputs);
  Trace Finish() &&;

 private:
  std::uint32_t Intern(Event event);
  std::vector<std::size_t> Nest();
  void SeparateByPlace(const std::vector<std::size_t>& parents);

  Trace trace_;
  std::optional<std::int64_t> first_begin_ns_;
  std::vector<QueuedKernel> queued_;
  std::vector<TraceNode> distinct_;
  std::uint32_t typed_ = 0;
  std::unordered_map<std::string, std::uint32_t> by_key_;
  std::string key_;
};

}  // namespace opline::onnxruntime
