#include "graph/decoder.h"

#include <algorithm>

#include "base/strings.h"

namespace opline {
namespace {

// "past_key_values.0.key" and "present.0.key" both give "0 key".
std::string StemOf(std::string_view name) {
  std::string lower = AsciiLower(name);
  if (const std::size_t at = lower.find("key_values"); at != std::string::npos)
    lower.erase(at, std::string_view("key_values").size());
  std::string stem;
  for (const std::string_view word : Split(lower, "._/:")) {
    if (!IsOneOf(word, {"", "past", "present", "in", "out", "input", "output", "new", "next", "old",
                        "prev", "updated"}))
      stem.append(word).append(" ");
  }
  return stem;
}

// The only input that holds rows of integers, whatever it is called.
std::string TokensByType(const Graph& graph) {
  std::vector<std::string> names;
  for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
    const Tensor& input = graph.tensors[id];
    if (!input.is_initializer && RoleOfInput(input.name) == InputRole::kOther &&
        IsOneOf(input.type.data_type, {"int32", "int64"}) && input.type.shape &&
        input.type.shape->size() == 2)
      names.push_back(input.name);
  }
  return names.size() == 1 ? names.front() : "";
}

}  // namespace

InputRole RoleOfInput(std::string_view given) {
  using enum InputRole;
  const std::string lower = AsciiLower(given);
  std::string_view name = lower;
  RemovePrefix(name, "decoder_");
  if (IsOneOf(name, {"input_ids", "inputs_embeds", "input_embeds", "tokens", "token_ids", "ids",
                     "idx", "input_tokens"}))
    return kTokens;
  if (IsOneOf(name, {"attention_mask", "attn_mask", "mask"})) return kMask;
  if (IsOneOf(name, {"position_ids", "positions", "cache_position", "input_pos"}))
    return kPositions;
  if (IsOneOf(name, {"past_sequence_length", "past_seq_len", "start_pos", "offset"}))
    return kPastLength;
  if (IsOneOf(name, {"total_sequence_length", "total_seq_len"})) return kTotalLength;
  if (name == "seqlens_k") return kLastPosition;
  if (name.starts_with("use_cache") || name == "use_past") return kUsesCache;
  const auto is_cache = [](std::string_view word) {
    return word.starts_with("past") || word.ends_with("cache") || IsOneOf(word, {"caches", "kv"});
  };
  return std::ranges::any_of(Split(name, "._/:"), is_cache) ? kCache : kOther;
}

bool IsCrossCache(std::string_view name) {
  return Contains(name, "encoder") || Contains(name, "cross");
}

std::optional<DecoderInterface> DecoderInterface::Of(const Graph& graph) {
  const Subgraph& main = graph.subgraphs[kMainGraph];
  std::map<std::string, std::string> outputs;
  bool returns_cache = false;
  for (const TensorId id : main.outputs) {
    const std::string& name = graph.tensors[id].name;
    outputs.emplace(StemOf(name), name);
    returns_cache = returns_cache || name.starts_with("present");
  }
  DecoderInterface decoder;
  for (const TensorId id : main.inputs) {
    const Tensor& input = graph.tensors[id];
    const InputRole role = input.is_initializer ? InputRole::kOther : RoleOfInput(input.name);
    if (role == InputRole::kTokens && !decoder.tokens.starts_with("decoder"))
      decoder.tokens = input.name;
    // A model that keeps its cache as state takes this to reorder it.
    returns_cache = returns_cache || input.name == "beam_idx";
    if (role != InputRole::kCache) continue;
    if (const auto output = outputs.find(StemOf(input.name)); output != outputs.end())
      decoder.caches[input.name] = output->second;
  }
  if (decoder.caches.empty() && !returns_cache) return std::nullopt;
  if (decoder.tokens.empty()) decoder.tokens = TokensByType(graph);
  return decoder.tokens.empty() ? std::nullopt : std::optional(decoder);
}

std::optional<std::size_t> LengthAxisOf(const Tensor& cache) {
  const Shape shape = cache.type.shape.value_or(Shape());
  std::optional<std::size_t> found;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) continue;
    const std::string name =
        axis < cache.extent_names.size() ? AsciiLower(cache.extent_names[axis]) : "";
    if (Contains(name, "past") || Contains(name, "seq") || Contains(name, "len")) return axis;
    if (axis > 0 && !Contains(name, "batch")) found = axis;
  }
  return found;
}

}  // namespace opline
