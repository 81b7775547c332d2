#include "graph/standard_facts.h"

#include <map>

#include "base/strings.h"
#include "graph/arithmetic.h"

namespace opline {
namespace {

constexpr std::uint32_t Inputs(std::initializer_list<int> positions) {
  std::uint32_t bits = 0;
  for (const int position : positions) bits |= 1U << position;
  return bits;
}

std::uint32_t ParameterInputsOf(std::string_view type) {
  if (type == "QLinearConv") return Inputs({3, 8});
  if (type == "QGemm") return Inputs({3, 6});
  if (type.starts_with("QLinear")) return Inputs({0, 3});
  if (type == "QAttention") return Inputs({0, 1, 2});
  if (type == "DynamicQuantizeLSTM") return Inputs({0, 1, 2, 3});
  if (IsOneOf(type, {"MatMulNBits", "MatMulBnb4"})) return Inputs({1, 5});
  if (type == "QMoE") return Inputs({2, 4, 5, 7, 8, 10});
  if (type == "QEmbedLayerNormalization") return Inputs({2, 3, 4, 5, 6});
  // Tables of sines and cosines are computed, and not learnt.
  if (type.ends_with("RotaryEmbedding") || type == "SparseAttention") return 0;
  if (type == "GroupQueryAttention") return Inputs({11, 14, 15});
  if (type == "PagedAttention") return Inputs({11, 12, 13});
  if (Contains(type, "Integer") || type == "DynamicQuantizeMatMul") return Inputs({0, 1});
  if (type.ends_with("uantizeLinear") || type.starts_with("Gather")) return Inputs({0});
  return IsOneOf(type, {"Resize", "Upsample"}) ? 0 : UINT32_MAX;
}

bool IsStandardSetting(const Attribute& attribute, bool has_only_text) {
  if (attribute.name.starts_with("value")) return false;
  const auto* text = std::get_if<std::string>(&attribute.value);
  if (text == nullptr) return false;
  return (has_only_text && text->find_first_not_of("0123456789x, ") == std::string::npos) ||
         IsOneOf(attribute.name, {"activation", "activation_type", "update_rule", "approximate",
                                  "auto_pad", "direction", "equation",
                                  "coordinate_transformation_mode", "keep_aspect_ratio_policy",
                                  "mode", "named_after", "nearest_mode", "reduction", "role"});
}

}  // namespace

void DeclareStandardFacts(Graph& graph) {
  std::map<std::string_view, std::pair<OperatorKind, std::uint32_t>> by_type;
  for (Node& layer : graph.nodes) {
    LayerFacts& facts = layer.facts;
    const auto [entry, is_new] = by_type.try_emplace(layer.type);
    if (is_new) entry->second = {link::KindOf(layer.type), ParameterInputsOf(layer.type)};
    if (facts.kind == OperatorKind::kUnknown) facts.kind = entry->second.first;
    if (!facts.parameter_inputs) facts.parameter_inputs = entry->second.second;
    if (!facts.arithmetic && layer.domain.empty())
      facts.arithmetic = StandardArithmetic(graph, layer);
    if (!facts.has_integer_weights) {
      const std::string& weights = graph.tensors[layer.Input(facts.weight_input)].type.data_type;
      facts.has_integer_weights =
          IsProduct(facts.kind) && !weights.empty() && !Contains(weights, "float");
    }
    // The SDK has every attribute as text, sizes too.
    for (Attribute& attribute : layer.attributes)
      attribute.is_setting =
          attribute.is_setting || IsStandardSetting(attribute, graph.format.empty());
  }
}

}  // namespace opline
