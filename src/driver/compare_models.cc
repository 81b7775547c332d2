#include "driver/compare_models.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/counterpart.h"
#include "collector/signals.h"
#include "driver/outputs.h"

namespace opline {
namespace {

// A dimension or input may be only one model's, as when the other has it fixed.
void DropWhatOnlyTheOtherHas(const Callable& own, const Callable& other, InputOptions& options) {
  for (std::vector<std::string>* list : {&options.dims, &options.shapes, &options.values}) {
    const auto has = list == &options.dims ? &Callable::HasDimensionIn : &Callable::HasInputIn;
    std::erase_if(*list, [&](const std::string& assignment) {
      return !(own.*has)(assignment) && (other.*has)(assignment);
    });
  }
}

// An open dimension of either takes the size that it has in the other. A's samples come first.
Status ShareSizes(const std::array<Callable, 2>& models, std::array<ModelSetup, 2>& setups) {
  DropWhatOnlyTheOtherHas(models[0], models[1], setups[0].inputs);
  DropWhatOnlyTheOtherHas(models[1], models[0], setups[1].inputs);
  InputOptions without_samples = setups[1].inputs;
  without_samples.takes_samples = false;
  OPLINE_LET(fixed_in_b, KnownShapes(models[1], without_samples));
  setups[0].inputs.like = std::move(fixed_in_b);
  for (const int side : {0, 1}) {
    OPLINE_LET(known, KnownShapes(models[side], setups[side].inputs));
    setups[1 - side].inputs.like = std::move(known);
  }
  return {};
}

// Whether the models themselves fix different sizes. Any other difference is the user's.
bool AreFixedApart(Shape a, Shape b) {
  for (std::size_t axis = 0; a.size() == b.size() && axis < a.size(); ++axis) {
    if (a[axis] < 0 || b[axis] < 0) a[axis] = b[axis] = 1;
  }
  const std::optional<std::int64_t> ours = ElementCount(a), theirs = ElementCount(b);
  return ours && theirs && (ours != theirs || AreSplitDifferently(a, b));
}

Status CheckSizesAgree(const std::array<Callable, 2>& models) {
  OPLINE_LET(of_a, KnownShapes(models[0], {.takes_samples = false}));
  OPLINE_LET(of_b, KnownShapes(models[1], {.takes_samples = false}));
  for (std::size_t i = 0; i < of_a.size(); ++i) {
    const SizedInput* other = CounterpartOf(i, of_a, of_b);
    if (other == nullptr || !AreFixedApart(of_a[i].shape, other->shape)) continue;
    return Error{fmt::format("a gate needs equal work, but the input '{}' is {} in A and {} in B",
                             of_a[i].name, ShapeText(of_a[i].shape), ShapeText(other->shape)),
                 "export both with the same sizes, or compare them without --fail-on"};
  }
  return {};
}

std::optional<std::string> SharedWeights(const std::array<ModelSetup, 2>& setups,
                                         ModelFormats formats) {
  const auto are_one = [](const std::string& a, const std::string& b) {
    std::error_code ignored;
    return std::filesystem::equivalent(a, b, ignored);
  };
  if (are_one(setups[0].model, setups[1].model)) return std::nullopt;
  const std::vector<std::string> ours = FilesOfModel(setups[0].model, formats);
  const auto shared =
      std::ranges::find_first_of(ours, FilesOfModel(setups[1].model, formats), are_one);
  return shared == ours.end() ? std::nullopt : std::optional(*shared);
}

// Synthetic values follow from an input's shape, and floats of any precision get the same.
bool AreFedAlike(const std::vector<runner::Input>& a, const std::vector<runner::Input>& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    const runner::Input* other = CounterpartOf(i, a, b);
    if (other == nullptr) continue;
    if (a[i].texts != other->texts) return false;
    const std::optional<OutputDifference> difference = MeasureDifference({a[i]}, {*other});
    if (a[i].data != other->data && !(difference && difference->largest < 0.01)) return false;
  }
  return true;
}

}  // namespace

Result<Compared> CompareModels(std::array<ModelSetup, 2> setups, TrialOptions options,
                               bool anonymizes, const DriverContext& context,
                               const OnProgress& on_progress) {
  std::array<Callable, 2> models;
  for (const int side : {0, 1}) {
    OPLINE_LET(file, ModelFile::Identify(setups[side].model, context.formats));
    if (file.format->takes_tokens()) continue;
    OPLINE_LET(model, Callable::Of(file, setups[side].signature, setups[side].option_prefix));
    models[side] = std::move(model);
  }
  OPLINE_TRY(ShareSizes(models, setups));
  if (options.fail_on) OPLINE_TRY(CheckSizesAgree(models));
  OPLINE_LET(a, PreparedModel::From(setups[0], context));
  if (setups[1].runtime_library == setups[0].runtime_library)
    setups[1].runtime_of_library = &a.runtime();
  OPLINE_LET(b, PreparedModel::From(setups[1], context));
  if (a.request.generation.has_value() != b.request.generation.has_value()) {
    return Error{
        fmt::format("only '{}' generates tokens", setups[a.request.generation ? 0 : 1].model),
        "give --prompt-tokens for both, or size their inputs with --dim or --shape"};
  }
  a.anonymizes = b.anonymizes = anonymizes;
  options.team_time = TeamTime::kSteadiest;
  options.wants_outputs = AreFedAlike(a.request.inputs, b.request.inputs);

  const StopSignals signals;
  OPLINE_LET(contenders, RunTrial(std::array{&a, &b}, options, on_progress));
  // A gate must not pass for having been cut short.
  if (StopSignals::count() > 0 && options.fail_on)
    return Error{"interrupted", "", Fault::kInterrupted};
  Compared compared{.interleaved = true,
                    .outputs = MeasureDifference(contenders[0].outputs, contenders[1].outputs)};
  for (std::size_t i = 0; i < std::min(a.phases.size(), b.phases.size()); ++i)
    compared.parts.push_back(
        {std::move(contenders[0].phases[i].samples), std::move(contenders[1].phases[i].samples)});
  if (const std::optional<std::string> file = SharedWeights(setups, context.formats)) {
    compared.warnings.push_back(
        fmt::format("both models read their weights from '{}', so a change to the weights is not "
                    "compared; keep "
                    "each version in a folder of its own",
                    std::filesystem::path(*file).filename().string()));
  }
  return compared;
}

}  // namespace opline
