#include "models/tflite/facts.h"

#include "base/strings.h"
#include "graph/accesses.h"
#include "graph/arithmetic.h"
#include "models/tflite/composites.h"
#include "models/tflite/modules.h"

namespace opline::tflite {
namespace {

// The elements of some inputs, any of which may be left out.
double ElementsOf(const LayerSizes& sizes, std::size_t first, std::size_t last) {
  double sum = 0;
  for (std::size_t input = first; input <= last; ++input)
    sum += sizes.Has(input) ? sizes.In(input) : 0;
  return sum;
}

// One direction. From `first` on come four matrices for the input, four for the state, three
// peepholes and four biases, and then a projection with its bias.
Arithmetic LstmStep(const LayerSizes& sizes, std::size_t first) {
  Arithmetic work = Arithmetic{1, 2, 5} * sizes.Extent(first + 3, 0);
  work += {ElementsOf(sizes, first, first + 10) + ElementsOf(sizes, first + 15, first + 15),
           ElementsOf(sizes, first + 11, first + 14) + ElementsOf(sizes, first + 16, first + 16)};
  return work;
}

// One direction. From `first` on come a matrix for the input, one for the state, and a bias.
Arithmetic RnnStep(const LayerSizes& sizes, std::size_t first) {
  const double cells = sizes.Extent(first, 0);
  return {ElementsOf(sizes, first, first + 1), 2 * cells, cells};
}

// For one vector of the input: one step of one sequence.
Arithmetic RecurrentStep(std::string_view type, const LayerSizes& sizes) {
  Arithmetic work{kUnknownSize};
  if (type == "LSTM" && !sizes.Has(8)) {  // The basic kernel has one matrix for all gates.
    work = Arithmetic{1, 2, 5} * (sizes.Extent(2, 0) / 4);
    work += {sizes.In(2), sizes.In(3)};
  } else if (IsOneOf(type, {"LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"})) {
    work = LstmStep(sizes, 1);
    work += Arithmetic{2, 3} * ElementsOf(sizes, 20, 23);  // A norm for each gate.
  } else if (type == "BIDIRECTIONAL_SEQUENCE_LSTM") {
    work = LstmStep(sizes, 1);
    work += LstmStep(sizes, 18);
    work += {ElementsOf(sizes, 40, 47)};  // For a second input.
  } else if (IsOneOf(type, {"RNN", "UNIDIRECTIONAL_SEQUENCE_RNN"})) {
    work = RnnStep(sizes, 1);
  } else if (type == "BIDIRECTIONAL_SEQUENCE_RNN") {
    work = RnnStep(sizes, 1);
    work += RnnStep(sizes, 5);
    work += {ElementsOf(sizes, 10, 11)};
  } else if (type == "SVDF") {
    work = {ElementsOf(sizes, 1, 2), sizes.Extent(1, 0)};
  }
  return work;
}

// Of the operators that the standard vocabulary lacks. A filter has its outputs first, but a
// depthwise one last.
Arithmetic OwnArithmetic(std::string_view type, const LayerSizes& sizes) {
  const double out = sizes.Out(), filter = sizes.In(1), bias = sizes.Has(2) ? out : 0;
  if (IsOneOf(type, {"CONV_2D", "FULLY_CONNECTED"}))
    return {out * filter / sizes.Extent(1, 0), bias};
  if (IsOneOf(type, {"DEPTHWISE_CONV_2D", "CONV_3D"}))
    return {out * filter / sizes.Extent(1, -1), bias};
  if (type == "TRANSPOSE_CONV")
    return {sizes.In(2) * filter / sizes.Extent(1, -1), sizes.Has(3) ? out : 0};
  if (type == "BATCH_MATMUL") return {out * sizes.Extent(0, sizes.Flag("adj_x") ? -2 : -1)};
  if (IsOneOf(type, {"MAX_POOL_2D", "AVERAGE_POOL_2D"}))
    return {0, out * sizes.Number("filter_width") * sizes.Number("filter_height")};
  if (type == "INSTANCE_NORM") return Arithmetic{2, 3} * out;
  if (type == "RESIZE_BILINEAR") return {4 * out};
  if (type == "SQUARED_DIFFERENCE") return {0, 2 * out};
  if (IsOneOf(type, {"GREATER_EQUAL", "LESS_EQUAL", "NOT_EQUAL", "LOGICAL_AND", "LOGICAL_NOT",
                     "LOGICAL_OR", "CUMSUM", "SIGN"}))
    return {0, out};
  if (IsOneOf(type, {"FLOOR_DIV", "FLOOR_MOD"})) return {0, out, out};
  if (IsOneOf(type, {"REDUCE_ALL", "REDUCE_ANY"})) return {0, sizes.In(0)};
  if (IsOneOf(type, {"EMBEDDING_LOOKUP", "DYNAMIC_UPDATE_SLICE", "FILL", "ONE_HOT", "RANGE", "RANK",
                     "REVERSE_V2", "ZEROS_LIKE", "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND",
                     "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}))
    return {};
  return RecurrentStep(type, sizes) * (sizes.In(0) / sizes.Extent(0, -1));
}

// Sizes and axes have the type of quantized biases, so only position tells them apart.
std::optional<std::uint32_t> ParameterInputs(std::string_view type) {
  // Their first input is the shape of the result, or the rows to look up.
  if (IsOneOf(type, {"TRANSPOSE_CONV", "EMBEDDING_LOOKUP"})) return ~1U;
  if (IsOneOf(type, {"ADD", "SUB", "MUL", "DIV", "PRELU"})) return UINT32_MAX;
  if (type != link::CommonType(type) || type.starts_with("RESIZE")) return 1;
  return std::nullopt;
}

ConvolutionFacts ConvolutionOf(const Node& layer, const LayerSizes& sizes) {
  const auto number = [&](std::string_view name) { return layer.Get<std::int64_t>(name, 1); };
  ConvolutionFacts facts{.has_channels_last = true,
                         .stride = {number("stride_h"), number("stride_w")},
                         .dilation = {number("dilation_h_factor"), number("dilation_w_factor")},
                         .bias_input = 2};
  if (layer.Get<std::string>("padding", "") == "VALID") {
    facts.padding.emplace();
  } else {
    facts.padding = SamePadding(facts, {sizes.Extent(0, 1), sizes.Extent(0, 2)},
                                {sizes.Extent(1, 1), sizes.Extent(1, 2)}, false);
  }
  return facts;
}

// It looks up a row of a table that it is given, say, or writes one into a cache.
bool TouchesPartOfAnInput(const Graph& graph, const Node& layer) {
  for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
    if (!graph.tensors[layer.inputs[i]].producer && ElementsRead(graph, layer, i)) return true;
  }
  return false;
}

LayerFacts FactsOfDecomposition(const Graph& graph, SubgraphId inner) {
  LayerFacts facts;
  Arithmetic work;
  for (const NodeId id : graph.subgraphs[inner].nodes) {
    const Node& part = graph.nodes[id];
    work += (part.facts.arithmetic ? part.facts.arithmetic : StandardArithmetic(graph, part))
                .value_or(Arithmetic{kUnknownSize});
    if (part.facts.has_unknown_traffic || TouchesPartOfAnInput(graph, part))
      facts.has_unknown_traffic = true;
  }
  facts.arithmetic = IfKnown(work);
  return facts;
}

// A composite does the work of the operators that spell it out. One that lies inside another comes
// later in the file.
void DeclareComposites(Graph& graph) {
  std::map<SubgraphId, LayerFacts> known;
  for (std::size_t position = graph.nodes.size(); position-- > 0;) {
    const auto id = static_cast<NodeId>(position);
    const std::optional<SubgraphId> inner = DecompositionOf(graph, id);
    if (!inner) continue;
    if (!known.contains(*inner)) known[*inner] = FactsOfDecomposition(graph, *inner);
    graph.nodes[id].facts.arithmetic = known[*inner].arithmetic;
    graph.nodes[id].facts.has_unknown_traffic = known[*inner].has_unknown_traffic;
  }
}

}  // namespace

void DeclareFacts(Graph& graph) {
  for (Node& layer : graph.nodes) {
    if (layer.domain.empty())
      layer.facts.arithmetic = IfKnown(OwnArithmetic(layer.type, {graph, layer}));
    if (IsOneOf(layer.type, {"CONV_2D", "DEPTHWISE_CONV_2D"}))
      layer.facts.convolution =
          std::make_shared<ConvolutionFacts>(ConvolutionOf(layer, {graph, layer}));
    if (!layer.facts.parameter_inputs) layer.facts.parameter_inputs = ParameterInputs(layer.type);
    layer.facts.has_unknown_traffic = IsOneOf(layer.type, {"WHILE", "IF"});
    for (Attribute& attribute : layer.attributes) attribute.is_setting = true;
  }
  DeclareComposites(graph);
  DeclareModules(graph);
}

}  // namespace opline::tflite
