#include "runtimes/executorch/resolve/instructions.h"

#include "base/strings.h"
#include "link/xnnpack.h"
#include "models/etrecord/format.h"
#include "models/pt2/operators.h"
#include "models/pte/reader.h"
#include "runtimes/executorch/abi/names.h"

namespace opline::executorch {
namespace {

// What the alignment calls an operator.
std::string_view TypeForAlignment(std::string_view type) {
  static const auto kTypes = [] {
    std::map<std::string, std::string_view, std::less<>> types;
    const auto add = [&](std::string_view theirs, std::string_view ours) {
      for (const std::string_view name : Split(ours, " ")) types.emplace(name, theirs);
    };
    add("CONV_2D", "conv2d convolution");
    add("TRANSPOSE_CONV", "conv_transpose2d");
    add("FULLY_CONNECTED", "addmm linear mm");
    add("BATCH_MATMUL", "bmm");
    add("MAX_POOL_2D", "max_pool2d max_pool2d_with_indices");
    add("AVERAGE_POOL_2D", "avg_pool2d");
    add("RELU", "clamp hardtanh relu");
    add("RESHAPE", "clone clone_dim_order squeeze_copy unsqueeze_copy view_copy");
    add("TRANSPOSE", "permute_copy");
    add("CONCATENATION", "cat");
    add("PAD", "constant_pad_nd");
    add("SLICE", "slice_copy");
    add("CAST", "to_copy to_dim_order_copy");
    add("RESIZE_BILINEAR", "upsample_bilinear2d");
    add("LOGISTIC", "sigmoid");
    add("HARD_SWISH", "hardswish");
    add("SQUARE", "pow square");
    for (const std::string_view name : Split(
             "ABS ADD CEIL COS DIV ELU EXP FLOOR GELU LEAKY_RELU LOG MAXIMUM MEAN MINIMUM MUL NEG "
             "PRELU RSQRT SIN SQRT SUB TANH",
             " "))
      add(name, AsciiLower(name));
    return types;
  }();
  const auto found = kTypes.find(pt2::BareName(type));
  return found != kTypes.end() ? found->second : pt2::BareName(type);
}

link::XnnpackOperator OperatorFor(const Graph& graph, NodeId id) {
  const Node& layer = graph.nodes[id];
  link::XnnpackOperator one{id, TypeForAlignment(layer.type)};
  one.has_fused_activation = layer.Find<std::string>(pte::kFusedActivation) != nullptr;
  if (layer.Find<std::string>(etrecord::kTransposed) != nullptr) one.type = "TRANSPOSE_CONV";
  if (IsLoneBatchNorm(graph, layer)) one.type = "DEPTHWISE_CONV_2D";
  const Shape filter = graph.tensors[layer.Input(1)].type.shape.value_or(Shape());
  if (one.type != "CONV_2D" || filter.size() < 3) return one;
  one.is_pointwise = filter[2] == 1 && filter.back() == 1;
  if (filter[1] == 1 && !one.is_pointwise) one.type = "DEPTHWISE_CONV_2D";
  return one;
}

// Once each of the model's own layout changes has its step, any other was added for XNNPACK's sake.
void MarkAdded(const std::vector<link::XnnpackOperator>& operators, const Instruction& instruction,
               Profile& profile) {
  std::set<NodeId> linked;
  for (const StepId id : instruction.operations) {
    const Step& step = profile.steps[id];
    if (step.kind == StepKind::kLayer) linked.insert(step.layers.begin(), step.layers.end());
  }
  for (const auto& [operation, type] : {std::pair("Transpose", "TRANSPOSE"), {"Convert", "CAST"}}) {
    bool is_settled = true;
    for (const link::XnnpackOperator& one : operators)
      is_settled = is_settled && (one.type != type || linked.contains(one.layer));
    for (const StepId id : instruction.operations) {
      Step& step = profile.steps[id];
      if (!is_settled || step.kind != StepKind::kUnmapped || step.type != operation) continue;
      step.kind = StepKind::kInserted;
      step.link = Link::kInferred;
    }
  }
}

}  // namespace

Instructions InstructionsOf(const Profile& profile, std::span<const StepId> steps) {
  Instructions all;
  for (const StepId id : steps) {
    const Step& step = profile.steps[id];
    const auto number = ParseNumber<std::int64_t>(Split(step.name, "@").back());
    if (!number) continue;
    Instruction& instruction = all[*number];
    if (step.name == InstructionName(step.type, *number)) {
      instruction.call = id;
      instruction.is_delegate = step.type == kDelegateCall;
    } else if (step.type == kWholePartition) {
      instruction.whole = id;
    } else if (step.order != UINT32_MAX) {
      instruction.operations.push_back(id);
    }
  }
  std::erase_if(all, [](const auto& entry) { return !entry.second.call; });
  return all;
}

bool IsLoneBatchNorm(const Graph& graph, const Node& layer) {
  const std::optional<NodeId> before = graph.tensors[layer.Input(0)].producer;
  return Contains(layer.type, "batch_norm") &&
         !(before && IsProduct(graph.nodes[*before].facts.kind));
}

std::optional<std::int64_t> InstructionOf(const Node& layer) {
  return ParseNumber<std::int64_t>(layer.Get<std::string>(pte::kInstruction, ""));
}

bool HasSameProducts(const Graph& graph, const std::vector<NodeId>& layers,
                     const Instruction& instruction, const Profile& profile) {
  if (!instruction.call || profile.steps[*instruction.call].backend != kXnnpackBackend ||
      instruction.operations.empty())
    return true;
  const auto ran = std::ranges::count_if(instruction.operations, [&](StepId id) {
    const std::string& type = profile.steps[id].type;
    return type.ends_with("onvolution") || type.ends_with("Fully Connected") ||
           type == "Batch Matrix Multiply";
  });
  const auto products = std::ranges::count_if(
      layers, [&](NodeId id) { return IsProduct(graph.nodes[id].facts.kind); });
  const auto norms = std::ranges::count_if(
      layers, [&](NodeId id) { return Contains(graph.nodes[id].type, "batch_norm"); });
  return ran >= products && ran <= products + norms;
}

void Unlink(Step& step) {
  step.kind = StepKind::kUnmapped;
  step.link = Link::kExact;
  step.layers.clear();
  step.work.reset();
}

void Unlink(const link::ModelSteps& subject) {
  for (const StepId id : subject.steps) Unlink(subject.profile.steps[id]);
}

void LinkPartition(const Graph& graph, const std::vector<NodeId>& layers,
                   const Instruction& instruction, Profile& profile) {
  if (!instruction.call) return;
  const auto give_all = [&](Step& step) {
    step.kind = layers.empty() ? StepKind::kUnmapped : StepKind::kLayer;
    step.layers = layers;
  };
  Step& call = profile.steps[*instruction.call];
  // With its operations timed, what is left of it is the cost of calling them.
  call.kind = StepKind::kInserted;
  if (instruction.whole) give_all(profile.steps[*instruction.whole]);
  if (!instruction.whole && instruction.operations.empty()) give_all(call);
  if (call.backend != kXnnpackBackend) return;
  std::vector<link::XnnpackOperator> operators;
  std::multimap<NodeId, NodeId> merged;  // XNNPACK makes one operation of a clamp of a clamp.
  for (const NodeId id : layers) {
    const link::XnnpackOperator next = OperatorFor(graph, id);
    if (next.type == "RELU" && !operators.empty() && operators.back().type == next.type &&
        graph.tensors[graph.nodes[id].Input(0)].producer == operators.back().layer) {
      merged.emplace(operators.back().layer, id);
    } else {
      operators.push_back(next);
    }
  }
  link::AlignXnnpack(operators, instruction.operations, profile);
  for (const StepId id : instruction.operations) {
    Step& step = profile.steps[id];
    if (step.kind != StepKind::kLayer || step.layers.empty()) continue;
    for (auto [at, end] = merged.equal_range(step.layers.front()); at != end; ++at)
      step.layers.push_back(at->second);
  }
  MarkAdded(operators, instruction, profile);
}

std::vector<SubgraphId> MethodsFor(const Model& model, const Graph& file) {
  const std::string_view name = PropertyOf(model.properties, kMethodProperty);
  std::vector<SubgraphId> methods;
  for (const SubgraphId id : file.subgraphs.ids()) {
    if (name.empty() || file.subgraphs[id].name == name) methods.push_back(id);
  }
  return methods;
}

void Adopt(const link::ModelSteps& subject, Graph graph, SubgraphId method) {
  link::Owners owners(graph.nodes.size());
  for (const StepId id : subject.steps) {
    const Step& step = subject.profile.steps[id];
    if (step.kind != StepKind::kLayer) continue;
    for (const NodeId layer : step.layers) owners[layer] = id;
  }
  std::set<NodeId> elided;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& layer = graph.nodes[id];
    // Layout changes and conversions may be fused away. One that gives no tensor works on sizes, or
    // asserts something.
    if (layer.facts.kind >= OperatorKind::kLayout || layer.outputs.empty() ||
        Contains(layer.type, "choose_qparams") || layer.type.starts_with("higher_order::"))
      elided.insert(id);
  }
  const link::Dataflow flow(graph);
  const IdVector<SubgraphId, bool> none(graph.subgraphs.size(), false);
  link::AdoptFile(subject.model, std::move(graph), flow, owners, none, link::kNeighbourMayHoldTime,
                  method, elided);
}

}  // namespace opline::executorch
