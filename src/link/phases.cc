#include "link/phases.h"

#include <algorithm>
#include <map>

#include "base/id_map.h"
#include "graph/decoder.h"
#include "profile/run_size.h"

namespace opline::link {
namespace {

// Which extents of a set of inputs tell a run's tokens. Each may stand for one of its sizes.
struct TokenExtents {
  std::int64_t batch = kUnknownExtent;
  std::int64_t length = kUnknownExtent;
  std::int64_t mask_width = kUnknownExtent;
  std::int64_t cached = 0;
  bool has_cache = false;
  bool follows_encoder = false;
};

class DecoderRuns {
 public:
  DecoderRuns(const Profile& profile, const Graph* file)
      : profile_(profile), file_(file != nullptr && !file->format.empty() ? file : nullptr) {
    if (file_ != nullptr) interface_ = DecoderInterface::Of(*file_);
  }

  void Survey(const Run& run) {
    const TokenExtents& extents = ExtentsOf(run);
    has_seen_cache_ = has_seen_cache_ || extents.has_cache;
    if (Extent(run, extents.length) != 1) return;
    const std::int64_t context = ContextOf(run);
    if (decoded_++ == 0) first_context_ = context;
    context_moves_ = context_moves_ || context != first_context_;
  }

  bool is_decoder() const { return file_ != nullptr ? interface_.has_value() : has_seen_cache_; }

  // Returns the run's phase, or null.
  const char* Declare(Run& run) {
    const TokenExtents& extents = ExtentsOf(run);
    const std::int64_t batch = Extent(run, extents.batch), length = Extent(run, extents.length);
    if (batch < 1 || length < 1 || batch > INT32_MAX / length) return nullptr;
    run.items = static_cast<std::uint32_t>(batch * length);
    // A cache and a mask of fixed size do not show how much of them is in use.
    const std::int64_t context = context_moves_ || decoded_ < 3 ? ContextOf(run) : -1;
    run.context = context <= INT32_MAX ? static_cast<std::int32_t>(context) : -1;
    // However few its tokens, the first call works out the keys and values of the encoder's result.
    const bool reads_encoder = extents.follows_encoder && context == 0 && !profile_.marks_warmup;
    return length == 1 && !reads_encoder ? kDecodePhase : kPrefillPhase;
  }

 private:
  std::int64_t Extent(const Run& run, std::int64_t extent) const {
    return WithSizes(extent, profile_.sizes[run.input_sizes]);
  }

  std::int64_t ContextOf(const Run& run) {
    const TokenExtents& extents = ExtentsOf(run);
    const std::int64_t width = Extent(run, extents.mask_width);
    const std::int64_t length = Extent(run, extents.length);
    return length > 0 && width >= length ? width - length : Extent(run, extents.cached);
  }

  const TokenExtents& ExtentsOf(const Run& run) {
    const InputsId id = run.inputs.value_or(InputsId());
    return by_inputs_.Get(id, [&] { return Find(profile_.inputs[id]); });
  }

  // Without a graph, a cache is taken to have its positions third of four axes, or to be empty.
  std::int64_t LengthOfCache(const Input& cache) const {
    const Shape shape = cache.type.shape.value_or(Shape());
    if (file_ == nullptr) return shape == Shape{0} ? 0 : (shape.size() == 4 ? shape[2] : -1);
    for (const TensorId id : file_->subgraphs[kMainGraph].inputs) {
      if (file_->tensors[id].name != cache.name) continue;
      const std::optional<std::size_t> axis = LengthAxisOf(file_->tensors[id]);
      if (axis && *axis < shape.size()) return shape[*axis];
    }
    return kUnknownExtent;
  }

  const Input* TokensAmong(const std::vector<Input>& inputs) const {
    const Input* tokens = nullptr;
    for (const Input& input : inputs) {
      if (interface_ ? input.name == interface_->tokens
                     : RoleOfInput(input.name) == InputRole::kTokens &&
                           (tokens == nullptr || !tokens->name.starts_with("decoder")))
        tokens = &input;
    }
    return tokens;
  }

  TokenExtents Find(const std::vector<Input>& inputs) const {
    const Input* tokens = TokensAmong(inputs);
    const Shape shape = tokens != nullptr ? tokens->type.shape.value_or(Shape()) : Shape();
    if (tokens == nullptr || shape.empty()) return {};
    TokenExtents extents{shape.size() > 1 ? shape[0] : 1, shape[shape.size() > 1 ? 1 : 0]};
    for (const Input& input : inputs) {
      const InputRole role = RoleOfInput(input.name);
      if (IsCrossCache(input.name) || input.name.starts_with("decoder"))
        extents.follows_encoder = true;
      // Beside decoder_input_ids, the plain mask is the encoder's.
      if (role == InputRole::kMask && input.type.shape && input.type.shape->size() == 2 &&
          input.name.starts_with("decoder") == tokens->name.starts_with("decoder"))
        extents.mask_width = input.type.shape->back();
      if (role != InputRole::kCache || IsCrossCache(input.name)) continue;
      if (!std::exchange(extents.has_cache, true) || extents.cached == kUnknownExtent)
        extents.cached = LengthOfCache(input);
    }
    return extents;
  }

  const Profile& profile_;
  const Graph* file_;
  std::optional<DecoderInterface> interface_;
  IdMap<InputsId, TokenExtents> by_inputs_;
  bool has_seen_cache_ = false;
  std::size_t decoded_ = 0;
  std::int64_t first_context_ = 0;
  bool context_moves_ = false;
};

}  // namespace

void DeclarePhases(Profile& profile, const IdVector<ModelId, const Graph*>& files) {
  if (profile.inputs.empty()) return;
  std::map<ModelId, DecoderRuns> models;
  const auto declares_nothing = [](const Run& run) {
    return run.inputs && run.phase == kNoName && run.items == 0;
  };
  for (const Run& run : profile.runs) {
    if (declares_nothing(run))
      models.try_emplace(run.model, profile, files[run.model]).first->second.Survey(run);
  }
  std::erase_if(models, [](const auto& model) { return !model.second.is_decoder(); });
  if (models.empty()) return;
  std::map<std::string_view, NameId> phases;
  for (const char* phase : {kPrefillPhase, kDecodePhase}) {
    const auto known = std::find(profile.names.begin(), profile.names.end(), phase);
    phases[phase] = known != profile.names.end()
                        ? static_cast<NameId>(known - profile.names.begin())
                        : profile.names.Add(phase);
  }
  for (Run& run : profile.runs) {
    const auto model = models.find(run.model);
    if (model == models.end() || !declares_nothing(run)) continue;
    if (const char* phase = model->second.Declare(run)) run.phase = phases[phase];
  }
}

}  // namespace opline::link
