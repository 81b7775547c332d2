#pragma once

#include <opline/opline.h>

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/tensor_type.h"
#include "kit/hook/memory_ledger.h"
#include "runtimes/llama/hook/abi.h"
#include "runtimes/llama/hook/names.h"
#include "runtimes/llama/hook/partial_reads.h"

namespace opline::llama {

struct Layer {
  opline_id id = 0;
  std::string name;
  std::string type;
  std::size_t variants = 0;
};

// A step: a layer on one backend, with one set of shapes. Their cost differs.
struct Variant {
  opline_id id = 0;
  const char* backend = "";
  std::vector<const Layer*> layers;
  std::vector<TensorType> tensors;    // The output, then the inputs.
  std::optional<opline_cost> cost{};  // Where shapes do not tell.
};

// The nodes of a graph that do work, in order. Only the thread that runs the graph uses it.
struct Plan {
  struct Node {
    const Tensor* tensor;
    Layer* layer;
    Partial partial;
    bool has_cost_by_values;
    std::map<Touched, Variant*> by_touched{};  // On the CPU.
    opline_id step = 0;
    Variant* variant = nullptr;
    bool began = false;
    bool is_fused = false;
    std::uint64_t shapes = 0;  // A hash, in a plan that serves graphs of many shapes.
  };
  std::vector<Node> nodes;
};

// The layers and steps of one model. ggml builds a graph anew for each shape of batch.
class Model {
 public:
  Model(const std::string& name, const char* runtime, const Api& api, bool reads_tensors);
  Model(const Model&) = delete;
  ~Model() { opline_remove_model(id_); }

  opline_id id() const { return id_; }
  // These say what has changed. `why_callback` is null if the hook times the nodes.
  void NoteTimer(const char* why_callback);
  // Of a language model, which has a number of threads for prompts and one for decoding.
  void NoteContext(bool decodes, std::uint64_t context, int threads);
  // Without `name_graph`, layers are named after their tensors.
  std::shared_ptr<Plan> PlanOf(Handle graph, NameGraph* name_graph);
  // Gives the node its step. With `queued`, which begin with it, the step only queues them all.
  void Place(Plan::Node& node, const char* backend, std::span<const Plan::Node> queued = {});
  // The same for this execution of a node whose cost depends on values.
  void PlaceTouching(Plan::Node& node, const char* backend, std::optional<Touched> touched);
  // The node's step turned out to do the work of `fused` too.
  void Fuse(const Plan::Node& node, const Plan::Node& fused);

  hook::SizeClasses sizes;  // Of the graphs whose memory has been described.

 private:
  using Producers = std::unordered_map<const Tensor*, const Layer*>;

  std::shared_ptr<Plan> MakePlan(std::span<const Tensor* const> nodes, NameGraph* name_graph);
  Layer AddLayer(const Tensor* node, const Namer::Name& name, Producers& producers) const;
  std::string_view FirstWeight(const Tensor* node) const;
  std::uint64_t Fingerprint(std::span<const Tensor* const> nodes, bool has_shapes) const;
  std::vector<const Tensor*> TensorsOf(const Tensor* node) const;
  TensorType TypeOf(const Tensor* tensor) const;
  std::string_view WeightName(const Tensor* tensor) const;
  Variant& VariantOf(const Plan::Node& node, const char* backend,
                     std::span<const Plan::Node> queued, std::optional<Touched> touched);
  void Describe(Variant& variant, std::uint32_t flags) const;

  const Api& api_;
  bool reads_tensors_;
  opline_id id_;
  std::atomic<const char*> timer_ = "";
  std::array<std::pair<std::uint64_t, int>, 2> contexts_{};  // With their threads.
  bool has_mixed_ = false;
  std::map<std::string, Layer> layers_;
  std::unordered_map<const Tensor*, std::string> weight_names_;  // Where they have none themselves.
  std::unordered_map<std::string, Variant> variants_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Plan>> plans_;
};

}  // namespace opline::llama
