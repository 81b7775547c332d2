#pragma once

#include <opline/opline.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "kit/hook/input_shapes.h"
#include "runtimes/openvino/hook/itt.h"
#include "runtimes/openvino/hook/sources.h"

namespace opline::openvino {

// A model that the CPU plug-in has compiled. Its streams call it from their own threads.
class CompiledModel {
 public:
  CompiledModel(const Api& api, std::shared_ptr<const Source> source)
      : api_(api), source_(std::move(source)) {}
  CompiledModel(const CompiledModel&) = delete;
  ~CompiledModel();

  // When a request is made. Only the first has work to do.
  void Prepare(const void* request);
  // Records one run, which `infer` makes.
  void Infer(void* request, const std::function<void()>& infer);

  // ONNX Runtime's provider has been loaded, so a run inside another is a part of that one.
  static inline constinit std::atomic<bool> may_be_delegated = false;
  static inline constinit std::atomic<opline_id> last_described = 0;

 private:
  class Nodes;

  void Describe(const void* request);
  void AttachExecutedGraph();
  void InferAndReadGraph(const void* request, const std::function<void()>& infer);
  opline_id StepOf(const TaskName* name, std::optional<std::uint32_t> position);
  void WarnOfMissingNodes();

  const Api& api_;
  std::shared_ptr<const Source> source_;
  std::atomic<bool> is_prepared_ = false;
  std::string executed_;  // Until it is described.
  Api::Inputs inputs_;
  bool has_static_graph_ = false;

  std::atomic<bool> has_read_graph_ = false;

  std::once_flag described_;
  opline_id id_ = 0;
  opline_id serial_ = opline_new_id();
  bool is_delegated_ = false;
  int graph_number_ = 0;
  hook::GivenInputs static_inputs_;
  std::atomic_flag has_warned_;
  std::map<std::pair<const TaskName*, std::optional<std::uint32_t>>, opline_id> steps_;
};

}  // namespace opline::openvino
