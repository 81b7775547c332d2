#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/findings/rules.h"
#include "base/amounts.h"
#include "base/strings.h"
#include "graph/decoder.h"
#include "graph/roles.h"
#include "profile/run_size.h"

namespace opline::findings {
namespace {

// Null unless all the runs are of that phase.
const TokenRate* OnlyPhase(const Context& context, std::string_view phase) {
  const bool is_only = context.tokens.size() == 1 &&
                       context.tokens.front().runs == context.selection.runs.size() &&
                       context.profile.names[context.tokens.front().phase] == phase;
  return is_only ? &context.tokens.front() : nullptr;
}

bool HasRole(const Context& context, const Row& row, std::string_view role) {
  const Node* layer = context.MainLayer(row);
  return layer != nullptr && layer->facts.role == role;
}

std::int64_t LengthOfTokens(const std::vector<Input>& inputs) {
  for (const auto& [name, type] : inputs) {
    if (RoleOfInput(name) == InputRole::kTokens && type.shape && type.shape->size() > 1)
      return (*type.shape)[1];
  }
  return kUnknownExtent;
}

// In a loop that adds one token after another, an input of an encoder's size that keeps its shape
// is what the encoder gave.
std::set<std::string> InputsThatStay(const Context& context) {
  constexpr std::size_t kMostRunsTried = 64;
  const SpillList<RunId>& runs = context.selection.runs;
  const std::size_t tried = std::min(runs.size(), kMostRunsTried);
  std::optional<std::vector<Input>> staying;
  std::size_t continued = 0;
  for (std::size_t i = 1; i < tried; ++i) {
    const Run last = context.profile.runs[runs[i - 1]], run = context.profile.runs[runs[i]];
    std::vector<Input> before = context.profile.InputsOf(last);
    const std::vector<Input> now = context.profile.InputsOf(run);
    const std::int64_t length = LengthOfTokens(before);
    const bool goes_on = run.context >= 0 ? run.context == last.context + length
                                          : length > 0 && LengthOfTokens(now) == length + 1;
    if (!goes_on) continue;
    ++continued;
    KeepCommonShapes(before, now);
    std::erase_if(before, [](const Input& input) {
      return RoleOfInput(input.name) != InputRole::kOther || !input.type.shape ||
             input.type.shape->size() < 3 || !ElementCount(*input.type.shape);
    });
    if (!staying || before.size() < staying->size()) staying = before;
  }
  std::set<std::string> names;
  if (!staying || continued < 2 || 2 * continued < tried) return names;
  for (const Input& input : *staying) names.insert(input.name);
  return names;
}

IdVector<TensorId, bool> FindUnchanged(const Context& context,
                                       const std::set<std::string>& inputs) {
  const Graph& graph = context.model.graph;
  IdVector<TensorId, bool> unchanged(graph.tensors.size(), false);
  for (const TensorId id : graph.subgraphs[kMainGraph].inputs)
    unchanged[id] = inputs.contains(graph.tensors[id].name);
  const auto is_unchanged = [&](TensorId id) -> bool { return unchanged[id]; };
  const auto is_fixed = [&](TensorId id) {
    return id == kNoTensor || unchanged[id] || context.flow.nature[id] != link::Nature::kVariable;
  };
  for (const NodeId id : context.flow.order) {
    const Node& layer = graph.nodes[id];
    if (!layer.bodies.empty() || !std::ranges::all_of(layer.inputs, is_fixed) ||
        std::ranges::none_of(layer.inputs, is_unchanged))
      continue;
    for (const TensorId output : layer.outputs) unchanged[output] = output != kNoTensor;
  }
  return unchanged;
}

}  // namespace

std::optional<Finding> LogitsForEveryPosition(const Context& context) {
  constexpr double kFewestTokens = 4;
  const TokenRate* prefill = OnlyPhase(context, kPrefillPhase);
  if (prefill == nullptr) return std::nullopt;
  const double tokens = static_cast<double>(prefill->tokens) / static_cast<double>(prefill->runs);
  const Suspects heads = context.Where([&](const Row& row) {
    return HasRole(context, row, kOutputRole) && IsProduct(row.operator_kind) &&
           row.cost.parameters > 0 &&
           row.cost.flops > 1.8 * tokens * row.cost.parameters.value_or(0);
  });
  if (tokens < kFewestTokens || heads.share < 0.05) return std::nullopt;
  // One position still has to read all the weights, which takes about as long as several more.
  constexpr double kPositionsForWeights = 8;
  return Finding{
      "logits-for-every-position",
      fmt::format("The prefill computes logits for every position of a prompt, taking {}. "
                  "Generating needs only those of the last.",
                  heads.TimeText()),
      "Keep only the last position before the output projection: slice the hidden states in the "
      "export, or pass logits_to_keep=1 to a Transformers model.",
      heads.ns * (tokens - 1) / (tokens + kPositionsForWeights),
      heads.layers(),
      kPrefillPhase};
}

std::optional<Finding> RepeatedWork(const Context& context) {
  const auto attends = [&](const Row& row) { return HasRole(context, row, kAttentionRole); };
  if (std::ranges::none_of(context.rows, attends)) return std::nullopt;
  const std::set<std::string> inputs = InputsThatStay(context);
  if (inputs.empty()) return std::nullopt;
  const IdVector<TensorId, bool> unchanged = FindUnchanged(context, inputs);
  const Suspects repeated = context.Where([&](const Row& row) {
    return attends(row) && unchanged[context.MainLayer(row)->Output(0)] &&
           row.calls >= context.selection.runs.size();
  });
  const auto multiplies = [](const Row* row) { return IsProduct(row->operator_kind); };
  if (repeated.share < 0.05 || std::ranges::none_of(repeated.rows, multiplies)) return std::nullopt;
  return Finding{
      "repeated-work",
      fmt::format("For every token, {} work only on '{}', which a generation does not change. "
                  "They take {}.",
                  Count(repeated.rows.size(), "row"), Join(inputs, "' and '"), repeated.TimeText()),
      "Compute the keys and values of cross-attention once, and pass them in: export the decoder "
      "with a cache, or move those projections into the encoder.",
      repeated.ns,
      repeated.layers(),
      OnlyPhase(context, kDecodePhase) != nullptr ? kDecodePhase : ""};
}

std::optional<Finding> CacheCopy(const Context& context) {
  if (OnlyPhase(context, kDecodePhase) == nullptr) return std::nullopt;
  const Graph& graph = context.model.graph;
  const auto is_cache = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    return !tensor.producer && !tensor.is_initializer &&
           RoleOfInput(tensor.name) == InputRole::kCache;
  };
  const Suspects copies = context.Where([&](const Row& row) {
    const Node* layer = context.MainLayer(row);
    if (layer == nullptr) return false;
    const bool joins = AsciiLower(layer->type).ends_with("cat");
    if (std::ranges::any_of(layer->inputs, is_cache))
      return joins || layer->type.starts_with("Scatter");
    // Where the cache is no input, it shows as a result that grows.
    return joins && context.model.shapes_by_step && layer->facts.role == kAttentionRole &&
           row.output && !ElementCount(*row.output);
  });
  if (copies.share < 0.02) return std::nullopt;
  return Finding{
      "cache-copy",
      fmt::format("The whole key-value cache is copied to add each token, in {} that take {}. That "
                  "grows with the context.",
                  Count(copies.rows.size(), "row"), copies.TimeText()),
      "Write into a cache that has room to spare: GroupQueryAttention with one buffer for past "
      "and present, or cache_implementation=\"static\" in Transformers.",
      copies.ns,
      copies.layers(),
      kDecodePhase};
}

std::optional<Finding> UnfusedAttention(const Context& context) {
  const Graph& graph = context.model.graph;
  const auto is_softmax = [&](const Row& row) {
    return HasRole(context, row, kAttentionRole) && IsSoftmax(*context.MainLayer(row));
  };
  const Suspects softmaxes = context.Where(is_softmax);
  // From each softmax to the matmuls on both sides of it.
  std::set<const Row*> parts(softmaxes.rows.begin(), softmaxes.rows.end());
  for (const Row* row : softmaxes.rows) {
    for (const bool forwards : {false, true}) {
      constexpr int kFarthest = 8;
      std::optional<NodeId> id = row->layers.front();
      for (int i = 0; id && i < kFarthest; ++i) {
        const Node& layer = graph.nodes[*id];
        if (layer.facts.role != kAttentionRole) break;
        parts.insert(context.RowOf(*id));
        if (IsProduct(layer.facts.kind)) break;
        const std::vector<NodeId>& readers = context.flow.consumers[layer.Output(0)];
        id = !forwards ? context.flow.producer[layer.Input(0)]
                       : (readers.empty() ? std::nullopt : std::optional(readers.back()));
      }
    }
  }
  const Suspects all = context.Where([&](const Row& row) { return parts.contains(&row); });
  const Suspects passes = context.Where(
      [&](const Row& row) { return parts.contains(&row) && !IsProduct(row.operator_kind); });
  if (all.share < 0.1 || passes.share < 0.03) return std::nullopt;
  return Finding{
      "unfused-attention",
      fmt::format("Attention runs as separate matmuls and softmaxes in {}, taking {}. Each writes "
                  "all the scores to memory.",
                  Count(softmaxes.rows.size(), "place"), all.TimeText()),
      "Use a fused operator: Attention, MultiHeadAttention or GroupQueryAttention in an export, "
      "scaled_dot_product_attention in a program, or flash attention.",
      passes.ns / 2, all.layers()};
}

std::optional<Finding> WeightBoundDecode(const Context& context) {
  // Fewer would stay in a cache. Slower, it is not memory that holds them up.
  constexpr double kLeastBytes = 32e6, kLeastBytesPerNs = 3, kMostFlopsPerByte = 4;
  // With their scales.
  constexpr double kBitsOfInt8 = 8.5, kBitsOfInt4 = 4.5, kFewestBitsOfFloats = 12;
  if (OnlyPhase(context, kDecodePhase) == nullptr) return std::nullopt;
  const Suspects readers = context.Where([&](const Row& row) {
    return IsProduct(row.operator_kind) && row.cost.parameters > 0 &&
           8 * row.cost.weight_bytes.value_or(0) >
               kFewestBitsOfFloats * row.cost.parameters.value_or(0) &&
           row.cost.intensity() <= kMostFlopsPerByte &&
           row.PerSecond(row.cost.weight_bytes) >= kLeastBytesPerNs * 1e9;
  });
  double bytes = 0, parameters = 0;
  for (const Row* row : readers.rows)
    bytes += row->cost.weight_bytes.value_or(0), parameters += row->cost.parameters.value_or(0);
  if (readers.share < 0.4 || bytes < kLeastBytes) return std::nullopt;
  const double bits = 8 * bytes / parameters;
  const auto gain = [&](double fewer) { return readers.ns * (1 - fewer / bits); };
  return Finding{
      "weight-bound-decode",
      fmt::format("Each step reads {} of {:.0f}-bit weights at {}, taking {}. With 8 bits a step "
                  "could take up to {} less, and with 4 bits up to {}.",
                  RateText(bytes, "B"), bits, RateText(bytes / readers.ns * 1e9, "B/s"),
                  readers.TimeText(), PercentText(gain(kBitsOfInt8) / context.typical_wall_ns),
                  PercentText(gain(kBitsOfInt4) / context.typical_wall_ns)),
      "Quantize the weights, or decode several sequences in one batch. Check the gain with 'opline "
      "diff', as it depends on the runtime's kernels.",
      gain(kBitsOfInt8),
      readers.layers(),
      kDecodePhase};
}

}  // namespace opline::findings
