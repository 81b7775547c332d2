#include "models/pt2/operators.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "graph/arithmetic.h"

namespace opline::pt2 {
namespace {

// The operator of the standard vocabulary that costs as much. Empty if there is none.
std::string_view StandardType(std::string_view type) {
  static const auto kTypes = [] {
    std::map<std::string_view, std::string_view> types;
    const auto add = [&](std::string_view standard, std::string_view names) {
      for (const std::string_view name : Split(names, " ")) types[name] = standard;
    };
    add("Gemm", "linear linear_dynamic linear_pointwise linear_relu mkl_linear");
    add("MatMul", "addmm addmv baddbmm bmm dot int_mm matmul mm mv");
    add("Einsum", "bilinear einsum tensordot");
    add("Conv", "conv1d conv2d conv3d conv2d_relu convolution convolution_pointwise");
    add("ConvTranspose", "conv_transpose1d conv_transpose2d conv_transpose3d");
    add("Attention",
        "scaled_dot_product_attention scaled_dot_product_cudnn_attention "
        "scaled_dot_product_efficient_attention scaled_dot_product_flash_attention "
        "scaled_dot_product_flash_attention_for_cpu");
    add("MultiHeadAttention", "native_multi_head_attention transformer_encoder_layer_fwd");
    add("LSTM", "gru gru_cell lstm lstm_cell rnn_relu rnn_tanh");
    add("MaxPool", "max_pool1d max_pool2d max_pool3d max_pool2d_with_indices");
    add("AveragePool", "avg_pool1d avg_pool2d avg_pool3d");
    add("GlobalAveragePool",
        "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool2d");
    add("BatchNormalization", "batch_norm native_batch_norm native_batch_norm_legit_no_training");
    add("LayerNormalization",
        "group_norm instance_norm layer_norm native_group_norm native_layer_norm");
    add("RMSNormalization", "rms_norm");
    add("Softmax", "log_softmax safe_softmax softmax");
    add("ReduceSum", "all amax amin any argmax argmin mean sum");
    add("ReduceL2", "linalg_vector_norm norm");
    add("Add",
        "abs add and bitwise_and bitwise_not bitwise_or ceil cumsum eq floor ge gt isinf isnan le "
        "logical_and logical_not logical_or lt masked_fill maximum minimum mul ne neg or round "
        "rsub "
        "sign square sub where");
    add("Div", "cos div erf exp floor_divide log pow reciprocal remainder rsqrt sin sqrt");
    add("Relu", "relu");
    add("Clip", "clamp clamp_max clamp_min clip hardtanh leaky_relu prelu relu6");
    add("Sigmoid", "sigmoid softplus tanh");
    add("Swish", "celu elu selu silu");
    add("Gelu", "gelu");
    add("Mish", "mish");
    add("HardSigmoid", "hardsigmoid");
    add("HardSwish", "hardswish");
    add("Gather", "embedding gather index index_select");
    add("Concat",
        "arange cat concat concatenate flip full full_like new_ones new_zeros ones ones_like "
        "repeat "
        "repeat_interleave roll stack tril triu upsample_nearest1d upsample_nearest2d zeros "
        "zeros_like");
    add("Pad", "constant_pad_nd pad");
    add("Transpose",
        "channel_shuffle clone contiguous copy flatten permute pixel_shuffle pixel_unshuffle "
        "reshape t to to_copy transpose type_as");
    add("Reshape",
        "alias as_strided chunk detach empty empty_like empty_strided expand expand_as lift_fresh "
        "narrow new_empty select slice split split_with_sizes squeeze unbind unflatten unsafe_view "
        "unsqueeze view view_as");
    add("Dropout", "dropout");
    // The Edge dialect has these in place of views. Memory planning makes views of some again.
    add("Reshape", "alias_copy detach_copy et_view squeeze_copy unsqueeze_copy view_copy");
    add("Gather", "narrow_copy select_copy slice_copy");
    add("Transpose",
        "as_strided_copy clone_dim_order expand_copy permute_copy scalar_tensor split_copy "
        "split_with_sizes_copy "
        "t_copy to_dim_order_copy transpose_copy unbind_copy");
    add("QuantizeLinear",
        "quantize_affine quantize_per_channel quantize_per_tensor quantize_per_token");
    add("DequantizeLinear",
        "dequantize_affine dequantize_per_channel dequantize_per_channel_group "
        "dequantize_per_tensor dequantize_per_token");
    return types;
  }();
  const auto found = kTypes.find(BareName(type));
  return found != kTypes.end() ? found->second : "";
}

// Lays a call out as a graph of one standard operator, for the standard formulas.
class Formulas {
 public:
  explicit Formulas(const OperatorCall& call) : call_(call), name_(BareName(call.type)) {
    node_.type = StandardType(call.type);
    for (const TensorType& type : call.inputs)
      node_.inputs.push_back(graph_.tensors.Add({.type = type}));
    for (const TensorType& type : call.outputs)
      node_.outputs.push_back(graph_.tensors.Add({.type = type}));
  }

  std::optional<Arithmetic> Count() && {
    const double out = sizes_.Out();
    if (node_.type == "Gemm") return IfKnown({out * sizes_.Extent(0, -1), HasBias() ? out : 0});
    // These take what they add first.
    if (IsOneOf(name_, {"addmm", "addmv", "baddbmm"}))
      return IfKnown({out * sizes_.Extent(1, -1), out});
    if (node_.type == "MultiHeadAttention") return IfKnown(TransformerLayer());
    if (name_ == "convolution" && !SettleTransposition()) return std::nullopt;
    // Recurrences have their weights in another order, and dropout's work depends on the mode.
    if (IsOneOf(node_.type, {"LSTM", "Dropout"})) return std::nullopt;
    if (node_.type == "Attention") node_.inputs.resize(3);
    if (IsOneOf(node_.type, {"MaxPool", "AveragePool"})) AddWindow();
    return StandardArithmetic(graph_, node_);
  }

 private:
  bool HasBias() const {
    return node_.inputs.size() > 2 && sizes_.Rank(node_.inputs.size() - 1) == 1;
  }

  // The flag is not among its tensors, but their channels and sizes nearly always tell.
  bool SettleTransposition() {
    const double filters = sizes_.Extent(1, 0);
    const bool may_be_plain = sizes_.OutExtent(1) == filters;
    const bool may_be_transposed = sizes_.Extent(0, 1) == filters;
    if (!may_be_plain) node_.type = "ConvTranspose";
    return !(may_be_plain && may_be_transposed && sizes_.Out() > sizes_.In(0));
  }

  // One number stands for all of the image's axes, which the name counts: "max_pool2d".
  void AddWindow() {
    if (call_.layer == nullptr) return;
    Shape window;
    const auto text = call_.layer->Get<std::string>("kernel_size", "");
    for (const std::string_view extent : Split(text, "x"))
      window.push_back(ParseNumber<std::int64_t>(extent).value_or(kUnknownExtent));
    const char axes = name_[name_.find_first_of("123")];
    if (window.size() == 1) window.resize(static_cast<std::size_t>(axes - '0'), window.front());
    node_.attributes.push_back({"kernel_shape", window});
  }

  // The fast paths of nn.MultiheadAttention and nn.TransformerEncoderLayer, by their matmuls. Their
  // weights come before any mask.
  Arithmetic TransformerLayer() const {
    const bool is_whole = name_ == "transformer_encoder_layer_fwd";
    const double tokens = sizes_.In(0) / sizes_.Extent(0, -1);
    double weights = 0;
    for (const std::size_t input : is_whole ? Shape{1, 3, 9, 11} : Shape{3, 5})
      weights += sizes_.Rank(input) == 2 ? sizes_.In(input) : kUnknownSize;
    return {tokens * weights + 2 * sizes_.In(0) * sizes_.Extent(0, -2)};
  }

  const OperatorCall& call_;
  std::string_view name_;
  Graph graph_;
  Node node_;
  LayerSizes sizes_{graph_, node_};
};

std::optional<Traffic> TrafficOf(const OperatorCall& call, const Graph& graph) {
  const std::string_view standard = StandardType(call.type);
  if (standard == "Reshape") return Traffic();
  // Packed weights are no tensors.
  if (standard.empty() || call.outputs.empty() ||
      (link::IsProduct(standard) && call.inputs.size() < 2))
    return std::nullopt;
  const bool knows_weights = call.layer != nullptr &&
                             call.layer->inputs.size() == call.inputs.size() &&
                             !graph.subgraphs[kMainGraph].inputs.empty();
  Traffic traffic{.tells_weights_apart = knows_weights};
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const bool is_part = i == 0 && standard == "Gather";
    const bool is_unread =
        i == 0 && (call.type.ends_with("_like") || Contains(call.type, "::new_") ||
                   BareName(call.type) == "copy");
    const std::optional<double> bytes = BytesOf(is_part ? call.outputs.front() : call.inputs[i]);
    if (!bytes) return std::nullopt;
    const bool is_weight = knows_weights && graph.tensors[call.layer->inputs[i]].is_initializer;
    if (!is_unread) (is_weight ? traffic.weights : traffic.activations) += *bytes;
  }
  for (const TensorType& output : call.outputs) {
    const std::optional<double> bytes = BytesOf(output);
    if (!bytes) return std::nullopt;
    traffic.activations += *bytes;
  }
  return traffic;
}

}  // namespace

std::string_view BareName(std::string_view type) {
  if (const std::size_t colons = type.rfind("::"); colons != std::string_view::npos)
    type.remove_prefix(colons + 2);
  while (RemovePrefix(type, "_") || RemoveSuffix(type, "_")) {
  }
  return type;
}

OperatorKind KindOfOperator(std::string_view type) {
  const std::string_view standard = StandardType(type);
  return standard.empty() ? OperatorKind::kOther : link::KindOf(standard);
}

Work WorkOf(const OperatorCall& call, const Graph& graph) {
  return {Formulas(call).Count(), TrafficOf(call, graph)};
}

}  // namespace opline::pt2
