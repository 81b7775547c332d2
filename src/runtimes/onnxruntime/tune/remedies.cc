#include "runtimes/onnxruntime/tune/remedies.h"

#include <fmt/core.h>

#include <array>

#include "base/proto.h"
#include "base/strings.h"
#include "models/onnx/bytes/input_edits.h"
#include "models/onnx/bytes/ort_format.h"
#include "runtimes/onnxruntime/abi/options.h"
#include "runtimes/onnxruntime/tune/fed_weights.h"
#include "runtimes/onnxruntime/tune/quantize_source.h"

namespace opline::onnxruntime {
namespace {

using MaybeEdited = std::optional<ModelEdit::Edited>;

std::string SomeOf(const std::set<std::string>& names) {
  constexpr std::size_t kMostNames = 8;
  std::vector<std::string> shown(names.begin(), names.end());
  shown.resize(std::min(shown.size(), kMostNames));
  const std::size_t rest = names.size() - shown.size();
  return Join(shown, ", ") + (rest > 0 ? fmt::format(" and {} more", rest) : "");
}

MaybeEdited WithAdvice(std::optional<std::string> bytes, std::string advice) {
  return bytes ? MaybeEdited({std::move(*bytes), std::move(advice)}) : std::nullopt;
}

Result<MaybeEdited> RemoveWeightsFromInputs(const ModelFile& file, std::string_view bytes,
                                            std::span<const runner::Input> inputs) {
  if (onnx::IsOrtFormat(bytes)) return MaybeEdited();
  OPLINE_LET(graph, file.ReadLayers());
  std::set<std::string> weights = WeightsAmongInputs(graph);
  for (const std::string& name : onnx::InitializersOfZeros(bytes)) weights.erase(name);
  for (const runner::Input& input : inputs) weights.erase(input.name);
  return WithAdvice(onnx::WithoutInputs(bytes, weights),
                    "Remove these weights from the graph's inputs, so that they cannot be fed: " +
                        SomeOf(weights));
}

Result<MaybeEdited> FixDimensions(const ModelFile& /*file*/, std::string_view bytes,
                                  std::span<const runner::Input> inputs) {
  const auto changes = [](const runner::Input& one) {
    return one.feed != runner::Feed::kUnchanged;
  };
  if (onnx::IsOrtFormat(bytes) || std::ranges::any_of(inputs, changes)) return MaybeEdited();
  std::map<std::string, Shape> shapes;
  std::string described;
  for (const runner::Input& input : inputs) {
    if (!input.sequence.empty()) continue;
    shapes[input.name] = input.shape;
    described += " " + input.name + "=" + ShapeText(input.shape);
  }
  return WithAdvice(onnx::WithFixedDimensions(bytes, shapes),
                    "Fix the inputs' shapes, so that it takes only" + described);
}

std::string Changed(std::string_view encoded, const auto& change) {
  RunnerOptions options = proto::Decode<RunnerOptions>(encoded).value_or(RunnerOptions());
  change(options);
  return proto::Encode(options);
}

template <int kLevel>
std::string WithOptimizationLevel(std::string_view encoded) {
  return Changed(encoded, [](RunnerOptions& options) { options.optimization_level = kLevel; });
}

std::string WithoutSpinning(std::string_view encoded) {
  return Changed(encoded, [](RunnerOptions& options) { options.sleeps = true; });
}

std::string WithSaving(std::string_view encoded, const std::string& path) {
  return Changed(encoded, [&](RunnerOptions& options) { options.save_to = path; });
}

bool HasFloatMatmuls(const ModelFile& file) {
  constexpr double kLeastWeightBytes = 1 << 20, kLeastShare = 0.1;
  const Result<Graph> graph = file.path.ends_with(".ort") ? Error{} : file.ReadLayers();
  if (!graph) return false;
  double bytes = 0, all_bytes = 0;
  for (const Tensor& tensor : graph->tensors)
    all_bytes += tensor.is_initializer ? BytesOf(tensor.type).value_or(0) : 0;
  for (const Node& layer : graph->nodes) {
    const Tensor& weights = graph->tensors[layer.Input(1)];
    if (IsOneOf(layer.type, {"Gemm", "MatMul"}) && weights.is_initializer &&
        weights.type.data_type == "float32")
      bytes += BytesOf(weights.type).value_or(0);
  }
  return bytes >= std::max(kLeastWeightBytes, kLeastShare * all_bytes);
}

constexpr Quantizer kQuantizer{
    "Quantize the matmuls with onnxruntime.quantization.quantize_dynamic, and check the accuracy "
    "on your own data",
    kQuantizeSource, HasFloatMatmuls};
constexpr SavedModel kSavedModel{
    "Save the model once with optimized_model_filepath, on the kind of machine that will run it, "
    "and load that with ORT_DISABLE_ALL",
    WithSaving, WithOptimizationLevel<0>};

constexpr std::array kEdits = {ModelEdit{"initializers-as-inputs", RemoveWeightsFromInputs},
                               ModelEdit{"fixed-dimensions", FixDimensions}};
constexpr std::array kChanges = {
    OptionChange{"optimization=extended", "Set graph_optimization_level to ORT_ENABLE_EXTENDED",
                 WithOptimizationLevel<2>},
    OptionChange{"optimization=basic", "Set graph_optimization_level to ORT_ENABLE_BASIC",
                 WithOptimizationLevel<1>},
    OptionChange{"spinning=off",
                 "Set the session's config entry session.intra_op.allow_spinning to 0",
                 WithoutSpinning, true}};

}  // namespace

constexpr Remedies kRemedies{.edits = kEdits,
                             .threads_option = "intra_op_num_threads",
                             .changes = kChanges,
                             .quantizer = &kQuantizer,
                             .saved_model = &kSavedModel};

}  // namespace opline::onnxruntime
