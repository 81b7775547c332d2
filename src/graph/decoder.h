#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "graph/graph.h"

// Recognises a language model that keeps a cache, by the names that exporters and libraries give to
// its inputs and outputs.
namespace opline {

enum class InputRole {
  kOther,
  kTokens,  // Ids or embeddings, with the batch first and the positions second.
  kMask,
  kPositions,
  kCache,
  kPastLength,
  kTotalLength,
  kLastPosition,
  kUsesCache,  // A switch between a branch for the prompt and one for later tokens.
};
InputRole RoleOfInput(std::string_view name);

// It holds what an encoder gave, and so is filled once and never grows.
bool IsCrossCache(std::string_view name);

struct DecoderInterface {
  // Empty unless the graph takes tokens, and returns a cache.
  static std::optional<DecoderInterface> Of(const Graph& graph);

  std::string tokens;
  // For each input that is a cache, the output that is fed back to it. A model that only reads
  // prompts has none.
  std::map<std::string, std::string> caches;
};

// The open axis of a cache that counts positions. A state of fixed size has none.
std::optional<std::size_t> LengthAxisOf(const Tensor& cache);

}  // namespace opline
