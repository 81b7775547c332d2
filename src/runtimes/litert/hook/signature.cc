#include "runtimes/litert/hook/signature.h"

#include <algorithm>

#include "runtimes/litert/abi/properties.h"
#include "runtimes/litert/hook/xnnpack_kernel.h"

namespace opline::litert {
namespace {

// As benchmark_model names them: "CONV_2D:3", and in another subgraph "CONV_2D:1:3".
std::string StepName(const std::string& type, std::uint32_t subgraph, std::size_t number) {
  return type + ":" + (subgraph == 0 ? "" : std::to_string(subgraph) + ":") +
         std::to_string(number);
}

// Returns whether it changed. An extent that has differed between runs is unknown.
bool MergeExtents(std::optional<Shape>& shape, std::span<const int> extents) {
  if (!shape) return false;
  if (shape->size() != extents.size()) return shape.reset(), true;
  bool has_changed = false;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if ((*shape)[axis] == extents[axis] || (*shape)[axis] == kUnknownExtent) continue;
    (*shape)[axis] = kUnknownExtent;
    has_changed = true;
  }
  return has_changed;
}

}  // namespace

Signature::Signature(const Source& source, const Interpreter& interpreter,
                     std::optional<std::uint32_t> subgraph)
    : source_(source), interpreter_(interpreter), subgraph_(subgraph) {
  const std::string key = subgraph ? source.graph.SignatureAmongSeveral(*subgraph) : "";
  const std::string name = key.empty() ? source.name : source.name + ":" + key;
  model_ = opline_add_model(name.c_str(), "LiteRT", source.runtime_version.c_str());
  opline_set_property(model_, "timer", subgraph ? "node hook" : "none");
  if (!subgraph) {
    opline_warn(model_,
                "its runs have no steps: opline sees the operators of a compiled model only if "
                "XNNPACK takes some, and needs TFLite 2.14 or later; try 'opline run' on the file");
    return;
  }
  opline_set_property(model_, "threads",
                      std::to_string(std::max(interpreter.threads(), 1)).c_str());
  if (*subgraph != 0)
    opline_set_property(model_, kSubgraphProperty, std::to_string(*subgraph).c_str());
  // The runtime's table is for XNNPACK's own figures, which are rounded.
  const opline_backend_info xnnpack{sizeof(xnnpack), "XNNPACK", OPLINE_BACKEND_CPU, 1};
  opline_describe_backend(model_, &xnnpack);
  if (interpreter.hidden_nodes() > 0) {
    opline_warn(model_,
                "a delegate or custom operator uses LiteRT's opaque interface, which opline cannot "
                "time: its time is outside steps, and each partition of XNNPACK's is one step");
  }
  inputs_ = source.graph.InputsOf(*subgraph);
  seen_.subgraph = *subgraph;
}

Signature::Node* Signature::Find(const LiveNode* live) {
  if (version_ != interpreter_.version()) by_address_.clear();
  version_ = interpreter_.version();
  if (const auto found = by_address_.find(live); found != by_address_.end()) return found->second;
  std::optional<NodeFacts> read = interpreter_.FactsOf(live);
  if (!read) return nullptr;
  const auto [entry, is_new] = nodes_.try_emplace(std::move(*read));
  auto& [facts, node] = *entry;
  node.facts = &facts;
  // Operations are aligned with the operators that no other step has, so all must have theirs.
  if (is_new && (facts.delegate != kXnnpackDelegate || interpreter_.hidden_nodes() > 0)) {
    node.whole = DescribeWhole(facts);
  } else if (is_new && !facts.is_hooked) {
    TimeAsAWhole(node);
  }
  if (facts.delegate.empty() && facts.subgraph == seen_.subgraph)
    seen_.ran_alone.insert(facts.operators.front().index);
  return by_address_[live] = &node;
}

opline_id Signature::DescribeWhole(const NodeFacts& facts) const {
  std::vector<opline_id> layers;
  for (const auto& [index, type] : facts.operators) {
    const opline_layer_info info{
        .size = sizeof(info), .type = type.c_str(), .index = index, .subgraph = facts.subgraph};
    layers.push_back(opline_add_layer(model_, &info));
  }
  const bool is_alone = facts.delegate.empty();
  const std::string& type = is_alone ? facts.operators.front().type : facts.delegate;
  const std::string name =
      StepName(type, facts.subgraph, facts.operators.empty() ? 0 : facts.operators.front().index);
  const char* delegate = facts.delegate == kXnnpackDelegate ? "XNNPACK" : facts.delegate.c_str();
  const opline_step_info step{.size = sizeof(step),
                              .name = name.c_str(),
                              .type = type.c_str(),
                              .backend = is_alone ? "CPU" : delegate,
                              .layers = layers.data(),
                              .layer_count = layers.size()};
  return opline_add_step(model_, &step);
}

opline_id Signature::StepOfOperation(Node& node, std::size_t position, const std::string& name) {
  opline_id& id = node.operations[{position, name}];
  if (id != 0) return id;
  const std::uint32_t subgraph = node.facts->subgraph;
  const std::string full = "Delegate/" + StepName(name, subgraph, operation_counts_[subgraph]++);
  const opline_step_info step{
      .size = sizeof(step), .name = full.c_str(), .type = name.c_str(), .backend = "XNNPACK"};
  return id = opline_add_step(model_, &step);
}

void Signature::TimeAsAWhole(Node& node) {
  node.whole = DescribeWhole(*node.facts);
  if (std::exchange(has_whole_partitions_, true)) return;
  opline_warn(model_,
              "opline cannot follow this XNNPACK's readings of the clock, so a partition of its "
              "operators is timed as one step");
}

const hook::GivenInputs& Signature::ReadInputs() {
  const std::span<const LiveTensor> tensors = interpreter_.TensorsOf(seen_.subgraph);
  new_input_shapes_.clear();
  for (const auto& [name, position] : inputs_) {
    if (position >= tensors.size() || tensors[position].extents == nullptr) continue;
    const std::span<const int> extents = tensors[position].extents->items();
    extents_.assign(extents.begin(), extents.end());
    hook::AppendShape(new_input_shapes_, name, extents_);
  }
  if (new_input_shapes_ != input_shapes_) {
    input_shapes_ = new_input_shapes_;
    given_ = hook::DescribeInputs(input_shapes_);
    may_have_new_shapes_ = true;
  }
  return given_;
}

// A report takes the last graph that was attached. Extents only ever become unknown, so there are
// few.
void Signature::NoteShapes() {
  if (!subgraph_ || !may_have_new_shapes_) return;
  if (MergeShapes()) source_.graph.AsRun(seen_).AttachTo(model_);
  may_have_new_shapes_ = std::ranges::any_of(interpreter_.TensorsOf(*subgraph_), [](auto& one) {
    return one.allocation == LiveTensor::kDynamic;
  });
}

bool Signature::MergeShapes() {
  const std::span<const LiveTensor> tensors = interpreter_.TensorsOf(seen_.subgraph);
  if (seen_.shapes.empty()) {
    for (const LiveTensor& tensor : tensors) seen_.shapes.push_back(ShapeOf(tensor));
    return true;
  }
  bool has_changed = false;
  for (std::size_t i = 0; i < std::min(tensors.size(), seen_.shapes.size()); ++i) {
    if (tensors[i].extents == nullptr ||
        !MergeExtents(seen_.shapes[i], tensors[i].extents->items()))
      continue;
    has_changed = true;
    if (!seen_.shapes[i]) seen_.of_several_ranks.insert(i);
  }
  return has_changed;
}

}  // namespace opline::litert
