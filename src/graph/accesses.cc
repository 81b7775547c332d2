#include "graph/accesses.h"

#include "base/strings.h"
#include "graph/attention.h"

namespace opline {
namespace {

bool UpdatesInPlace(std::string_view type) {
  return IsOneOf(type, {"TensorScatter", "DYNAMIC_UPDATE_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE"});
}

class Reads : LayerSizes {
 public:
  Reads(const Graph& graph, const Node& layer, std::size_t input)
      : LayerSizes(graph, layer), input_(input) {}

  std::optional<double> Count() const {
    const std::string_view type = link::CommonType(layer_.type);
    if (type == "GatherBlockQuantized" && input_ != 1)
      return Rows(In(1), layer_.Get<std::int64_t>("gather_axis", 0));
    if (IsOneOf(type, {"GatherPacked", "TorchEmbedding"}) && input_ == 0) return Rows(In(1));
    if (input_ == TableOf(type)) return AtMost(Out());
    if (type == "EMBEDDING_LOOKUP_SPARSE" && input_ == 4) return Rows(In(0));
    if (type.ends_with("EmbedLayerNormalization")) return Embeddings();
    if (layer_.type.ends_with("RotaryEmbedding")) return Rotations();
    if (type == "GroupQueryAttention") return Cache();
    if (IsOneOf(type, {"MoE", "QMoE"})) return Experts();
    if (IsOneOf(type, {"Resize", "RESIZE_BILINEAR", "GridSample"}) && input_ == 0) return Samples();
    if (input_ == UnreadInputOf(type)) return 0;
    if (DependsOnValues(type)) return kUnknownSize;
    return std::nullopt;
  }

 private:
  // The input of which each element of the result is a copy.
  static std::optional<std::size_t> TableOf(std::string_view type) {
    if (type == "EMBEDDING_LOOKUP") return 1;
    if (IsOneOf(type, {"Gather", "GatherElements", "GatherND", "Slice", "Compress",
                       "ArrayFeatureExtractor", "CenterCropPad", "Crop", "STABLEHLO_GATHER",
                       "STABLEHLO_SLICE", "STABLEHLO_DYNAMIC_SLICE"}))
      return 0;
    return std::nullopt;
  }

  // It gives only a type or a shape, or is overwritten.
  static std::optional<std::size_t> UnreadInputOf(std::string_view type) {
    if (type == "CastLike") return 1;
    if (UpdatesInPlace(type) ||
        IsOneOf(type, {"EyeLike", "RandomNormalLike", "RandomUniformLike", "ZEROS_LIKE"}))
      return 0;
    return std::nullopt;
  }

  bool DependsOnValues(std::string_view type) const {
    return HasUnknownCacheUse(layer_) ||
           IsOneOf(type, {"RoiAlign", "MaxRoiPool", "CropAndResize", "WordConvEmbedding",
                          "HASHTABLE_LOOKUP", "BCQ_GATHER"});
  }

  // A table that is read over and over need only move once.
  double AtMost(double elements) const { return In(input_) < elements ? In(input_) : elements; }
  double Rows(double count, std::int64_t axis = 0) const {
    return AtMost(count * In(input_) / Extent(input_, axis));
  }

  // Its tables are of words, positions and segments.
  std::optional<double> Embeddings() const {
    if (input_ < 2 || input_ > 4) return std::nullopt;
    const bool counts_positions = input_ == 3 && (layer_.type.starts_with('Q') || !Has(8));
    return Rows(counts_positions ? Extent(0, 1) : In(0));
  }

  // Tables of sines and cosines have two axes. With three, they hold just these tokens' rows.
  std::optional<double> Rotations() const {
    const std::size_t cosines = layer_.domain == "com.microsoft" ? 2 : 1;
    if (input_ < cosines || input_ > cosines + 1 || Rank(input_) == 3) return std::nullopt;
    return Rows(Extent(0, 0) * Extent(0, -2));
  }

  std::optional<double> Cache() const {
    if (HasUnknownCacheUse(layer_)) return kUnknownSize;
    if (input_ == 7 || input_ == 8)
      return Flag("do_rotary") ? Rows(Extent(0, 0) * Extent(0, 1)) : 0;
    const CacheUse use = CacheUseOf(graph_, layer_);
    if ((input_ != 3 && input_ != 4) || !use.is_in_place) return std::nullopt;
    return Rows(use.attended < use.added ? 0 : use.attended - use.added, 2);
  }

  // One token takes k experts. How many several tokens take between them is up to the router.
  std::optional<double> Experts() const {
    constexpr std::size_t kRouterWeights = 14;
    const double chosen = static_cast<double>(layer_.Get<std::int64_t>("k", 1));
    if (input_ < 2 || input_ == kRouterWeights || chosen >= Extent(1, -1)) return std::nullopt;
    return In(0) == Extent(0, -1) ? Rows(chosen) : kUnknownSize;
  }

  // An image that shrinks has pixels that no result is made from.
  std::optional<double> Samples() const {
    if (Flag("antialias")) return std::nullopt;
    const auto mode = layer_.Get<std::string>(
        "mode", link::CommonType(layer_.type) == "Resize" ? "nearest" : "linear");
    const double taps = mode == "nearest" ? 1 : (Contains(mode, "cubic") ? 16 : 4);
    return Out() * taps < In(0) ? std::optional(Out() * taps) : std::nullopt;
  }

  std::size_t input_;
};

}  // namespace

std::optional<double> ElementsRead(const Graph& graph, const Node& layer, std::size_t input) {
  return Reads(graph, layer, input).Count();
}

std::optional<double> ElementsWritten(const Graph& graph, const Node& layer, std::size_t output) {
  const LayerSizes sizes(graph, layer);
  if (UpdatesInPlace(layer.type)) return sizes.In(1);
  if (layer.type != "GroupQueryAttention" || output < 1 || output > 2) return std::nullopt;
  const CacheUse use = CacheUseOf(graph, layer);
  if (!use.is_in_place) return std::nullopt;
  const std::size_t past = output + 2;
  return sizes.In(past) / sizes.Extent(past, 2) * use.added;
}

double WeightsIn(const Graph& graph, const Node& layer, std::size_t input) {
  const LayerSizes sizes(graph, layer);
  // Their blocks are padded.
  if (IsOneOf(layer.type, {"MatMulNBits", "MatMulBnb4"}) && input == 1)
    return sizes.Number("K") * sizes.Number("N");
  if (graph.tensors[layer.Input(input)].type.data_type != "uint8") return sizes.In(input);
  std::int64_t bits = 8;
  if (layer.type == "GatherBlockQuantized") bits = layer.Get<std::int64_t>("bits", 4);
  if (layer.type == "QMoE")
    bits = layer.Get("fc" + std::to_string(input / 3 + 1) + "_expert_weight_bits",
                     layer.Get<std::int64_t>("expert_weight_bits", 4));
  return bits > 0 ? sizes.In(input) * 8 / static_cast<double>(bits) : kUnknownSize;
}

}  // namespace opline
