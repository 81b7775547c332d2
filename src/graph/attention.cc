#include "graph/attention.h"

#include <cmath>

#include "base/strings.h"

namespace opline {
namespace {

// Exporters pass the length of the sequence as a constant, or as the width of the attention mask.
double SequenceLengthIn(const Graph& graph, TensorId id) {
  constexpr int kLongestChain = 6;
  for (int depth = 0; depth < kLongestChain; ++depth) {
    const Tensor& tensor = graph.tensors[id];
    if (depth == 0 && tensor.values && tensor.values->size() == 1) return tensor.values->front();
    if (!tensor.producer) break;
    const Node& node = graph.nodes[*tensor.producer];
    const LayerSizes sizes(graph, node);
    if (node.type == "Shape" && sizes.Rank(0) == 2) return sizes.Extent(0, 1);
    if (!IsOneOf(node.type, {"Cast", "Gather", "Identity", "Reshape", "Slice", "Squeeze"})) break;
    id = node.Input(0);
  }
  return kUnknownSize;
}

class AttentionFormulas : LayerSizes {
 public:
  using LayerSizes::LayerSizes;

  Arithmetic Count() const {
    const std::string& type = layer_.type;
    if (HasUnknownCacheUse(layer_)) return {kUnknownSize};
    if (type == "GroupQueryAttention") return Grouped();
    if (type == "LinearAttention") return Linear();
    if (type == "Attention" && layer_.domain != "com.microsoft")
      return Scores(Extent(1, -2) + Past(4), Rank(0) == 4 ? 1 : Number("q_num_heads"),
                    Extent(0, -1));
    if (IsOneOf(type, {"Attention", "QAttention"})) return WithProjections();
    if (type != "MultiHeadAttention" || Rank(0) != 3 || Rank(1) > 4) return {kUnknownSize};
    return Scores(Extent(1, -2) + Past(6), Number("num_heads"), Extent(0, -1));
  }

 private:
  double Tokens() const { return In(0) / Extent(0, -1); }
  double Past(std::size_t input) const { return Has(input) ? Extent(input, -2) : 0; }

  Arithmetic Scores(double keys, double heads, double query_width) const {
    Arithmetic work = kSoftmax * (Tokens() * heads * keys);
    work += {keys * (Tokens() * query_width + Out())};
    return work;
  }

  Arithmetic WithProjections() const {
    const double value_width = Out() / Tokens();
    Arithmetic work = Scores(Extent(0, 1) + Past(layer_.type == "Attention" ? 4 : 8),
                             Number("num_heads"), (Extent(1, 1) - value_width) / 2);
    work += {Tokens() * In(1), Tokens() * Extent(1, 1)};
    return work;
  }

  // Its first input may hold the keys and values too, so the queries' width is the result's.
  Arithmetic Grouped() const {
    const double heads = Number("num_heads");
    Arithmetic work = Scores(CacheUseOf(graph_, layer_).attended, heads, OutExtent(-1));
    const double queries_and_keys = Out() * (1 + Number("kv_num_heads") / heads);
    if (Has(14)) work += Arithmetic{1, 2} * queries_and_keys;
    if (Flag("do_rotary")) work += Arithmetic{1, 1} * queries_and_keys;
    return work;
  }

  // Each token updates a matrix of state for each head, and each query reads it.
  Arithmetic Linear() const {
    const auto rule = layer_.Get<std::string>("update_rule", "gated_delta");
    const double key_width = Extent(0, -1) / Number("q_num_heads");
    const double states = In(2) * key_width;
    return {states * (Contains(rule, "delta") ? 2 : 1) + Out() * key_width,
            Contains(rule, "gated") ? states : 0};
  }
};

}  // namespace

Arithmetic AttentionArithmetic(const Graph& graph, const Node& layer) {
  return AttentionFormulas(graph, layer).Count();
}

CacheUse CacheUseOf(const Graph& graph, const Node& layer) {
  const LayerSizes sizes(graph, layer);
  const double past = sizes.Has(3) ? sizes.Extent(3, 2) : 0;
  const double present = sizes.ExtentOf(layer.Output(1), 2);
  const double stated = SequenceLengthIn(graph, layer.Input(6));
  CacheUse use{.added = sizes.Extent(sizes.Has(1) ? 1 : 0, 1)};
  // The present cache is as long as the past one or the sequence, whichever is longer.
  use.attended = present > past ? present : stated;
  use.is_in_place = present == past || stated <= past;
  if (const double window = sizes.Number("local_window_size"); window > 0 && use.attended > window)
    use.attended = window;
  return use;
}

bool HasUnknownCacheUse(const Node& layer) {
  if (!layer.type.ends_with("Attention")) return false;
  const auto has = [&](std::size_t input) { return layer.Input(input) != kNoTensor; };
  if (layer.type == "Attention" && layer.domain != "com.microsoft") return has(6);
  if (layer.type == "MultiHeadAttention") return has(8);
  if (layer.type == "GroupQueryAttention") return has(16);
  return layer.Get<std::int64_t>("past_present_share_buffer", 0) != 0 ||
         IsOneOf(layer.type, {"PagedAttention", "SparseAttention"});
}

}  // namespace opline
