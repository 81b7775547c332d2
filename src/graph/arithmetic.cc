#include "graph/arithmetic.h"

#include <cmath>
#include <map>

#include "base/strings.h"
#include "graph/accesses.h"
#include "graph/attention.h"
#include "graph/operators.h"

namespace opline {
namespace {

constexpr Arithmetic kLayerNorm{2, 3, 0};
constexpr Arithmetic kGelu{0, 4, 1};

// For each element of the result.
const std::map<std::string_view, Arithmetic>& ElementwiseRules() {
  static const auto kRules = [] {
    std::map<std::string_view, Arithmetic> rules;
    const auto add = [&](Arithmetic each, std::string_view types) {
      for (const std::string_view type : Split(types, " ")) rules[type] = each;
    };
    add({0, 1, 0},
        "Abs Add And BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Equal Floor Greater "
        "GreaterOrEqual IsInf IsNaN Less LessOrEqual Mul Neg Not Or Relu Round Sign Sub "
        "ThresholdedRelu Where Xor CumSum");
    add({0, 3, 1}, "ScaledSiLU SwiGLU");
    add({1, 5, 1}, "GatedRMSNorm");
    add({0, 2, 0}, "Clip LeakyRelu PRelu DequantizeLinear GatherBlockQuantized");
    add({0, 4, 0}, "QuantizeLinear");
    add({0, 6, 0}, "DynamicQuantizeLinear");
    add({0, 0, 1},
        "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Div Erf Exp Log Mod Pow Reciprocal Sigmoid Sin "
        "Sinh Softplus Sqrt Tan Tanh");
    add({0, 2, 1}, "Celu Elu Selu Softsign QuickGelu Swish");
    add({0, 1, 2}, "Mish");
    add({1, 0, 0}, "BatchNormalization");
    add({1, 1, 0}, "RotaryEmbedding MRotaryEmbedding");
    add({1, 2, 0}, "HardSigmoid RMSNormalization SimplifiedLayerNormalization");
    add({1, 3, 0}, "HardSwish SkipSimplifiedLayerNormalization");
    add({1, 1, 0}, "LpNormalization");
    add(kLayerNorm, "LayerNormalization InstanceNormalization GroupNormalization GroupNorm");
    add({2, 4, 0}, "SkipLayerNormalization");
    add(kSoftmax, "Softmax LogSoftmax");
    add(kGelu, "Gelu FastGelu");
    add({0, 5, 1}, "BiasGelu");
    return rules;
  }();
  return kRules;
}

bool OnlyMovesData(std::string_view type) {
  static const std::vector<std::string_view> kTypes = Split(
      "Cast CastLike Concat Constant ConstantOfShape DepthToSpace Dropout Expand Flatten Gather "
      "GatherElements GatherND Identity Pad Range Reshape ScatterElements ScatterND Shape Size "
      "Slice SpaceToDepth Split Squeeze Tile Transpose Trilu Unsqueeze "
      "Compress ExpandDims EyeLike OneHot TensorScatter",
      " ");
  return std::find(kTypes.begin(), kTypes.end(), type) != kTypes.end();
}

class Formulas : LayerSizes {
 public:
  Formulas(const Graph& graph, const Node& layer)
      : LayerSizes(graph, layer), type_(link::CommonType(layer.type)) {
    // The operands of these are each followed by a scale and a zero point.
    if (RemovePrefix(type_, "QLinear") || type_ == "QGemm") second_ = 3;
    RemoveSuffix(type_, "Integer");
  }

  Arithmetic Count() const {
    if (OnlyMovesData(type_)) return {};
    if (const auto rule = ElementwiseRules().find(type_); rule != ElementwiseRules().end())
      return rule->second * Out();
    if (IsOneOf(type_, {"Conv", "FusedConv"})) return Convolution(Out());
    if (type_ == "ConvTranspose") return Convolution(In(0));
    if (type_ == "CausalConvWithState") return Convolution(Out());
    if (IsOneOf(type_, {"MatMul", "MatMulIntegerToFloat", "DynamicQuantizeMatMul", "MatMulBnb4",
                        "MatMulFpQ4", "MatMulInteger16"}))
      return {Out() * Extent(0, -1)};
    if (type_ == "MatMulNBits") return {Out() * Extent(0, -1), Has(5) ? Out() : 0};
    if (IsOneOf(type_, {"MoE", "QMoE"})) return Experts();
    if (type_.ends_with("EmbedLayerNormalization")) return Embeddings();
    if (IsOneOf(type_, {"Gemm", "FusedGemm", "QGemm", "FusedMatMul", "TransposeMatMul"}))
      return Gemm();
    if (type_ == "Einsum") return Einsum();
    if (IsOneOf(type_, {"LSTM", "DynamicQuantizeLSTM"})) return Recurrence(4, {1, 2, 5});
    if (type_ == "GRU") return Recurrence(3, {2, 2, 3});
    if (type_ == "RNN") return Recurrence(1, {0, 1, 1});
    if (type_.ends_with("Attention")) return AttentionArithmetic(graph_, layer_);
    if (IsOneOf(type_, {"MaxPool", "AveragePool"})) return {0, Out() * Window()};
    if (type_ == "LpPool") return {Out() * Window(), 0, Out()};
    if (type_ == "LRN") return {Out() * Number("size"), Out(), Out()};
    if (IsOneOf(type_, {"ReduceL2", "ReduceSumSquare", "GlobalLpPool"})) return {In(0)};
    if (type_ == "ReduceLogSumExp") return {0, In(0), In(0)};
    if (type_.starts_with("Reduce") || type_.starts_with("Global") || type_.starts_with("ArgM"))
      return {0, In(0)};
    if (IsOneOf(type_, {"Sum", "Mean", "Min", "Max"}))
      return {0, Out() * (static_cast<double>(layer_.inputs.size()) - 1)};
    if (IsOneOf(type_, {"Resize", "Upsample"})) return Resize();
    return {kUnknownSize};
  }

 private:
  // Each element of one side meets one filter, whose channels are those of its group.
  Arithmetic Convolution(double elements) const {
    const bool has_bias = second_ == 3 ? Has(8) : Has(2) && layer_.type != "ConvInteger";
    return {elements * In(second_) / Extent(second_, 0), has_bias ? Out() : 0};
  }

  Arithmetic Gemm() const {
    if (Flag("transBatchA")) return {kUnknownSize};
    return {Out() * Extent(0, Flag("transA") ? -2 : -1), Has(2 * second_) ? Out() : 0};
  }

  // With three or more operands, the work depends on the order that the runtime chooses.
  Arithmetic Einsum() const {
    std::string equation = layer_.Get<std::string>("equation", "");
    std::erase(equation, ' ');
    const std::vector<std::string_view> terms =
        Split(std::string_view(equation).substr(0, equation.find('-')), ",");
    if (terms.size() != 2) return {kUnknownSize};
    // An index that one operand sums over alone can be reduced first, at a fraction of the cost.
    const auto is_lone = [&](char letter) {
      return letter >= 'A' && std::count(equation.begin(), equation.end(), letter) == 1;
    };
    if (Contains(equation, "->") && std::any_of(equation.begin(), equation.end(), is_lone))
      return {kUnknownSize};
    std::map<int, double> extents;  // By letter or, within an ellipsis, by distance from its end.
    for (std::size_t input = 0; input < 2; ++input) {
      const std::string_view term = terms[input];
      const auto rank = static_cast<int>(Rank(input));
      const auto dots = static_cast<int>(std::min(term.find('.'), term.size()));
      const int after = std::max(static_cast<int>(term.size()) - dots - 3, 0);
      if (!ShapeOf(layer_.Input(input)) || rank < dots + after) return {kUnknownSize};
      for (int axis = 0; axis < rank; ++axis) {
        const int label = axis < dots ? term[axis]
                                      : (axis >= rank - after ? term[term.size() - (rank - axis)]
                                                              : axis - (rank - after));
        extents[label] = std::max(Extent(input, axis), extents[label]);
      }
    }
    double product = std::isnan(In(0) + In(1)) ? kUnknownSize : 1;
    for (const auto& [label, extent] : extents) product *= extent;
    // An outer or elementwise product sums over nothing.
    const std::size_t arrow = equation.find("->");
    const auto is_summed = [&](char letter) {
      if (arrow == std::string::npos) return letter >= 'A' && !is_lone(letter);
      return (letter >= 'A' || letter == '.') && equation.find(letter, arrow) == std::string::npos;
    };
    return std::ranges::any_of(equation, is_summed) ? Arithmetic{product} : Arithmetic{0, product};
  }

  Arithmetic Recurrence(double gates, Arithmetic per_unit) const {
    // Other formats use these names for operators with a matrix for each gate.
    if (Rank(1) != 3) return {kUnknownSize};
    if (Has(4)) return {kUnknownSize};  // Its values say how long each sequence is.
    const double inputs = Extent(0, -1);
    const double hidden = std::isnan(Number("hidden_size")) ? Extent(2, -1) : Number("hidden_size");
    Arithmetic work = per_unit;
    work += {gates * (inputs + hidden), gates};
    return work * (In(0) / inputs * Extent(1, 0) * hidden);
  }

  Arithmetic Embeddings() const {
    Arithmetic work = kLayerNorm;
    work += {0, Has(4) ? 2.0 : 1.0};
    return work * Out();
  }

  // A token goes through k experts, each with two or three matrices, and their results are mixed.
  Arithmetic Experts() const {
    // A quantized matrix is followed by its scales, and then by its bias.
    const std::size_t stride = type_ == "QMoE" ? 3 : 2;
    const double experts = Extent(1, -1), width = Extent(0, -1);
    Arithmetic each{width};
    for (const std::size_t matrix : {std::size_t{2}, 2 + stride, 2 + 2 * stride}) {
      if (Has(matrix)) each.multiply_adds += WeightsIn(graph_, layer_, matrix) / experts;
      if (Has(matrix + stride - 1)) each.simple += In(matrix + stride - 1) / experts;
    }
    const auto activation = layer_.Get<std::string>("activation_type", "relu");
    const double inner = WeightsIn(graph_, layer_, 2 + stride) / experts / width;
    if (activation.starts_with("relu")) each.simple += inner;
    if (activation == "silu") each += ElementwiseRules().at("Swish") * inner;
    if (activation == "swiglu") each += ElementwiseRules().at("SwiGLU") * inner;
    if (IsOneOf(activation, {"gelu", "geglu"})) each += kGelu * inner;
    Arithmetic work = each * static_cast<double>(layer_.Get<std::int64_t>("k", 1));
    work += kSoftmax * experts;
    return work * (In(0) / width);
  }

  double Window() const {
    const auto* kernel = layer_.Find<std::vector<std::int64_t>>("kernel_shape");
    const auto size = kernel != nullptr ? ElementCount(*kernel) : std::nullopt;
    return size ? static_cast<double>(*size) : kUnknownSize;
  }

  Arithmetic Resize() const {
    const auto mode = layer_.Get<std::string>("mode", "nearest");
    if (mode == "nearest") return {};
    if (Flag("antialias") || std::isnan(In(0))) return {kUnknownSize};
    double taps = 1;
    for (std::int64_t axis = 0; axis < static_cast<std::int64_t>(Rank(0)); ++axis) {
      if (Extent(0, axis) != ExtentOf(layer_.Output(0), axis)) taps *= mode == "cubic" ? 4 : 2;
    }
    return {Out() * taps};
  }

  std::string_view type_;
  std::size_t second_ = 1;  // The position of the second operand.
};

}  // namespace

decltype(ConvolutionFacts::padding) SamePadding(const ConvolutionFacts& facts,
                                                std::array<double, 2> image,
                                                std::array<double, 2> kernel, bool odd_one_first) {
  std::array<std::array<std::int64_t, 2>, 2> padding{};
  for (const int axis : {0, 1}) {
    const auto stride = static_cast<double>(facts.stride[axis]);
    const double reach = (kernel[axis] - 1) * static_cast<double>(facts.dilation[axis]) + 1;
    const double needed = (std::ceil(image[axis] / stride) - 1) * stride + reach - image[axis];
    if (!(std::abs(needed) < INT32_MAX)) return std::nullopt;
    const auto total = std::max<std::int64_t>(std::llround(needed), 0);
    padding[0][axis] = (total + (odd_one_first ? 1 : 0)) / 2;
    padding[1][axis] = total - padding[0][axis];
  }
  return padding;
}

std::optional<Arithmetic> IfKnown(const Arithmetic& work) {
  return work.flops() >= 0 && std::isfinite(work.flops()) ? std::optional(work) : std::nullopt;
}

std::optional<Arithmetic> StandardArithmetic(const Graph& graph, const Node& layer) {
  return IfKnown(Formulas(graph, layer).Count());
}

}  // namespace opline
