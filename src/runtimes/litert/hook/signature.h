#pragma once

#include <opline/opline.h>

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "kit/hook/input_shapes.h"
#include "kit/hook/xnnpack_clock.h"
#include "kit/layers/model_layers.h"
#include "runtimes/litert/hook/interpreter.h"

namespace opline::litert {

// A model's file, as a program has loaded it.
struct Source {
  std::string name = "model";
  hook::ModelGraph graph{};
  std::string runtime_version{};
};

// The runs of an interpreter that begin in one subgraph. In a recording they are a model.
class Signature {
 public:
  struct Node {
    const NodeFacts* facts;
    opline_id whole = 0;  // Its one step, unless it is timed by its operations.
    std::optional<hook::XnnpackPlan> plan{};
    std::map<std::pair<std::size_t, std::string>, opline_id> operations{};
  };

  // Without a subgraph, nothing can be seen of its runs but their lengths.
  Signature(const Source& source, const Interpreter& interpreter,
            std::optional<std::uint32_t> subgraph);
  Signature(const Signature&) = delete;
  ~Signature() { opline_remove_model(model_); }

  opline_id model() const { return model_; }
  std::optional<std::uint32_t> subgraph() const { return subgraph_; }

  // Null for a node of another interpreter. Steps are described in the order in which they first
  // run, which the linker goes by.
  Node* Find(const LiveNode* live);
  opline_id StepOfOperation(Node& node, std::size_t position, const std::string& name);
  // For a partition of XNNPACK's whose operations cannot be timed.
  void TimeAsAWhole(Node& node);

  // Before a run.
  const hook::GivenInputs& ReadInputs();
  // After a run that succeeded.
  void NoteShapes();

 private:
  opline_id DescribeWhole(const NodeFacts& facts) const;
  bool MergeShapes();

  const Source& source_;
  const Interpreter& interpreter_;
  std::optional<std::uint32_t> subgraph_;
  opline_id model_;

  std::map<NodeFacts, Node> nodes_;
  std::unordered_map<const LiveNode*, Node*> by_address_;
  std::uint64_t version_ = 0;
  std::map<std::uint32_t, std::size_t> operation_counts_;  // By subgraph.
  bool has_whole_partitions_ = false;

  std::vector<hook::ModelGraph::Input> inputs_;
  std::string input_shapes_, new_input_shapes_;
  Shape extents_;
  hook::GivenInputs given_;
  hook::SeenRun seen_;
  bool may_have_new_shapes_ = true;
};

}  // namespace opline::litert
