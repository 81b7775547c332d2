#include "driver/generation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "graph/decoder.h"
#include "profile/run_size.h"

namespace opline {
namespace {

using runner::Feed;

std::string SomeOf(std::vector<std::string> names) {
  constexpr std::size_t kMostNamed = 4;
  const std::size_t more = names.size() - std::min(names.size(), kMostNamed);
  names.resize(names.size() - more);
  return "'" + Join(names, "', '") + "'" + (more > 0 ? fmt::format(" and {} more", more) : "");
}

class DecoderInputs {
 public:
  explicit DecoderInputs(const Graph& graph)
      : graph_(graph), decoder_(DecoderInterface::Of(graph).value_or(DecoderInterface())) {
    for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
      if (!graph.tensors[id].is_initializer) inputs_.push_back(id);
    }
  }

  Status Check() const {
    std::vector<std::string> unknown;
    for (const TensorId id : inputs_) {
      const Tensor& input = graph_.tensors[id];
      const InputRole role = RoleOfInput(input.name);
      const bool is_unfed = role == InputRole::kCache && !IsCrossCache(input.name) &&
                            !decoder_.caches.contains(input.name);
      const bool lacks_rank = FeedOf(input) != Feed::kUnchanged && !input.type.shape;
      if (is_unfed || lacks_rank || (decoder_.caches.empty() && role == InputRole::kOther))
        unknown.push_back(input.name);
    }
    if (unknown.empty() && !decoder_.caches.empty()) return {};
    const auto has_floats = [&](TensorId id) {
      return Contains(graph_.tensors[id].type.data_type, "float");
    };
    if (std::ranges::none_of(inputs_, has_floats)) unknown.clear();
    return Error{
        unknown.empty() ? "the model has no key-value cache among its inputs"
                        : fmt::format("the model's key-value cache was not recognised: the "
                                      "inputs that were not understood are {}",
                                      SomeOf(unknown)),
        "--prompt-tokens and --decode-tokens need inputs such as past_key_values.0.key with "
        "outputs such as present.0.key; otherwise size the inputs with --dim or --shape"};
  }

  // Gives the options the lengths of the first run.
  Status Size(const runner::Generation& generation, InputOptions& options) const {
    const std::int64_t first = std::max(generation.prompt_tokens, 1);
    for (const TensorId id : inputs_) {
      const Tensor& input = graph_.tensors[id];
      const Feed feed = FeedOf(input);
      const Shape shape = input.type.shape.value_or(Shape());
      std::map<std::size_t, std::int64_t>& extents = options.extents[input.name];
      if (const auto axis = feed >= Feed::kLastOutput ? LengthAxisOf(input) : std::nullopt) {
        const std::int64_t all = std::int64_t{generation.prompt_tokens} + generation.decode_tokens;
        extents[*axis] = feed == Feed::kSharedOutput ? all : 0;
        if (const auto size = HeadSizeOf(id); size && *axis + 1 < shape.size() && shape.back() < 0)
          extents[shape.size() - 1] = *size;
      }
      if (feed != Feed::kTokens && feed != Feed::kMask && feed != Feed::kPositions) continue;
      const std::size_t axis = feed == Feed::kTokens && shape.size() > 1 ? 1 : shape.size() - 1;
      if (shape.empty() ||
          (shape[axis] >= 0 && (shape[axis] != 1 || first > 1 || feed == Feed::kMask)))
        return Error{
            fmt::format("the input '{}' has the fixed shape {}, so its length cannot change",
                        input.name, ShapeText(shape)),
            !shape.empty() && shape[axis] == 1 ? "give --prompt-tokens 1"
                                               : "leave out --prompt-tokens and --decode-tokens"};
      extents[axis] = first;
      if (feed == Feed::kMask && shape.size() > 2) extents[axis - 1] = first;
    }
    return {};
  }

  Status CheckDimensions(InputOptions& sized) const {
    for (const TensorId id : inputs_) {
      for (const auto& [axis, extent] : sized.extents[graph_.tensors[id].name]) {
        const std::string name = ExtentName(graph_.tensors[id], axis);
        for (const std::string& dim : sized.dims) {
          if (!dim.starts_with(name + "=") || dim == fmt::format("{}={}", name, extent)) continue;
          return Error{fmt::format("--dim {}: that size follows from the tokens", dim),
                       "leave it out, or give all sizes with --dim and no tokens"};
        }
      }
    }
    return {};
  }

  void SetFeeds(std::vector<runner::Input>& made) const {
    for (const TensorId id : inputs_) {
      const auto input = std::ranges::find(made, graph_.tensors[id].name, &runner::Input::name);
      if (input == made.end()) continue;
      input->feed = FeedOf(graph_.tensors[id]);
      if (input->feed >= Feed::kLastOutput) input->output = decoder_.caches.at(input->name);
    }
  }

  bool LeavesTokensOpen(const Callable& model, const InputOptions& options) const {
    const Result<std::vector<SizedInput>> known = KnownShapes(model, options);
    if (!known || !Check()) return false;
    const auto tokens = std::ranges::find(*known, decoder_.tokens, &SizedInput::name);
    return tokens != known->end() && tokens->shape.size() > 1 && tokens->shape[1] < 0;
  }

 private:
  // That operator takes a buffer with room to spare, which is how such models are meant to be run.
  bool IsUpdatedInPlace(const Tensor& cache) const {
    const auto reads_it = [&](const Node& layer) {
      return std::ranges::any_of(layer.inputs,
                                 [&](TensorId id) { return &graph_.tensors[id] == &cache; });
    };
    return std::all_of(graph_.nodes.begin(), graph_.nodes.end(), [&](const Node& layer) {
      return layer.type == "GroupQueryAttention" || !reads_it(layer);
    });
  }

  // Some exporters leave it open in the cache, and it follows from the queries.
  std::optional<std::int64_t> HeadSizeOf(TensorId cache) const {
    for (const Node& layer : graph_.nodes) {
      if (layer.type != "GroupQueryAttention" || layer.Input(0) == kNoTensor ||
          (layer.Input(3) != cache && layer.Input(4) != cache))
        continue;
      const bool is_packed = layer.Input(1) == kNoTensor;
      const std::int64_t heads = layer.Get<std::int64_t>("num_heads", 0) +
                                 (is_packed ? 2 * layer.Get<std::int64_t>("kv_num_heads", 0) : 0);
      const Shape queries = graph_.tensors[layer.Input(0)].type.shape.value_or(Shape());
      if (heads > 0 && !queries.empty() && queries.back() > 0) return queries.back() / heads;
    }
    return std::nullopt;
  }

  Feed FeedOf(const Tensor& input) const {
    if (input.name == decoder_.tokens) return Feed::kTokens;
    if (decoder_.caches.contains(input.name)) {
      if (IsCrossCache(input.name)) return Feed::kFirstOutput;
      return IsUpdatedInPlace(input) ? Feed::kSharedOutput : Feed::kLastOutput;
    }
    // Beside decoder_input_ids, the plain mask is the encoder's.
    if (decoder_.tokens.starts_with("decoder") && !input.name.starts_with("decoder") &&
        RoleOfInput(input.name) == InputRole::kMask)
      return Feed::kUnchanged;
    static const std::map<InputRole, Feed> kFeeds = {
        {InputRole::kMask, Feed::kMask},
        {InputRole::kPositions, Feed::kPositions},
        {InputRole::kPastLength, Feed::kPastLength},
        {InputRole::kTotalLength, Feed::kTotalLength},
        {InputRole::kLastPosition, Feed::kLastPosition},
        {InputRole::kUsesCache, Feed::kUsesCache}};
    const auto found = kFeeds.find(RoleOfInput(input.name));
    return found != kFeeds.end() ? found->second : Feed::kUnchanged;
  }

  const Graph& graph_;
  DecoderInterface decoder_;
  std::vector<TensorId> inputs_;
};

}  // namespace

Result<runner::Generation> PlanGeneration(std::optional<int> prompt_tokens,
                                          std::optional<int> decode_tokens) {
  constexpr int kUsualPrompt = 128, kUsualDecode = 32;
  const runner::Generation generation{prompt_tokens.value_or(kUsualPrompt),
                                      decode_tokens.value_or(kUsualDecode)};
  if (generation.prompt_tokens + generation.decode_tokens > 0) return generation;
  return Error{"there are no tokens to run", "give --prompt-tokens or --decode-tokens more than 0"};
}

// A prompt of one token is decoded.
Result<std::vector<CountedPhase>> PhasesOf(const runner::Generation& generation,
                                           const std::optional<std::string>& only) {
  const int decoded = generation.decode_tokens + (generation.prompt_tokens == 1 ? 1 : 0);
  std::vector<CountedPhase> phases;
  for (const auto& [name, runs] :
       {std::pair{kDecodePhase, decoded}, {kPrefillPhase, generation.prompt_tokens > 1 ? 1 : 0}}) {
    if (runs > 0 && only.value_or(name) == name)
      phases.push_back({name, static_cast<std::size_t>(runs)});
  }
  if (!phases.empty()) return phases;
  return Error{"these tokens make no run of the phase '" + only.value_or("") + "'",
               "give --phase prefill or decode, and tokens for it"};
}

bool GeneratesUnasked(const Callable& model, const InputOptions& options) {
  return DecoderInputs(model.graph).LeavesTokensOpen(model, options);
}

Result<MadeInputs> MakeInputsOfGeneration(const Callable& model, InputOptions options,
                                          const runner::Generation& generation) {
  const DecoderInputs decoder(model.graph);
  OPLINE_TRY(decoder.Check());
  OPLINE_TRY(decoder.Size(generation, options));
  OPLINE_TRY(decoder.CheckDimensions(options));
  OPLINE_LET(made, MakeInputs(model, options));
  decoder.SetFeeds(made.inputs);
  for (const runner::Input& input : made.inputs) {
    for (const auto& [axis, extent] : options.extents[input.name]) {
      if (axis < input.shape.size() && input.shape[axis] == extent) continue;
      return Error{fmt::format("the length of '{}' follows from the tokens", input.name),
                   "leave out its --shape or --input, or --prompt-tokens and --decode-tokens"};
    }
  }
  return std::move(made);
}

}  // namespace opline
