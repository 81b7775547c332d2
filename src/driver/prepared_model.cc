#include "driver/prepared_model.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/proto.h"
#include "base/strings.h"
#include "collector/signals.h"
#include "models/onnx/bytes/external_data.h"
#include "models/tflite/reader.h"
#include "profile/stored.h"
#include "runtimes/llama/abi/llama.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

Status CheckExternalData(const std::string& model) {
  OPLINE_LET(file, MapFile(model));
  for (const auto& [location, needed] : onnx::ExternalDataFiles(file.bytes())) {
    const fs::path path = fs::path(model).parent_path() / location;
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (!error && size >= needed) continue;
    return Error{fmt::format("the model keeps its weights in '{}', which is {}", path.string(),
                             error ? "missing" : "cut off"),
                 "copy that file, whole, along with the model"};
  }
  return {};
}

Result<std::string> ChooseBackend(std::string_view wanted, ModelFormat format,
                                  const runner::Reply& runtime) {
  std::string lower = AsciiLower(wanted);
  if (lower.empty()) return format == ModelFormat::kOnnx ? "CPU" : runtime.backends.front();
  if (format == ModelFormat::kTfLite && IsOneOf(lower, {"none", "builtin"})) lower = "cpu";
  for (const std::string& backend : runtime.backends) {
    if (IsOneOf(lower, {AsciiLower(backend), AsciiLower(backend) + "executionprovider"}))
      return backend;
  }
  const std::string choices = "give --backend one of " + AsciiLower(Join(runtime.backends, ", "));
  if (format != ModelFormat::kOnnx)
    return Error{
        fmt::format("opline drives no backend '{}' of {}", wanted, RuntimeFor(format).title),
        choices};
  return Error{
      fmt::format("this ONNX Runtime ({}) has no backend '{}'", runtime.runtime_version, wanted),
      choices + ", or load another build with --runtime-lib"};
}

// The file's inner shapes hold only for the inputs that it was stored with.
Result<std::string> LayersOfTfLite(const std::string& path,
                                   const std::vector<runner::Input>& inputs) {
  OPLINE_LET(file, MapFile(path));
  OPLINE_LET(graph, tflite::ReadGraph(file.bytes(), tflite::OpenExtents::kAsStored));
  const std::vector<TensorId> stored = graph.subgraphs[kMainGraph].inputs;
  const auto is_as_stored = [&](TensorId id, const runner::Input& input) {
    return graph.tensors[id].type.shape == input.shape;
  };
  if (!std::equal(stored.begin(), stored.end(), inputs.begin(), inputs.end(), is_as_stored)) {
    OPLINE_LET(open, tflite::ReadGraph(file.bytes()));
    graph = std::move(open);
  }
  return EncodeGraph(graph);
}

Status PrepareTensors(const ModelSetup& setup, PreparedModel& model) {
  if (setup.prompt_tokens || setup.decode_tokens)
    return Error{"--prompt-tokens and --decode-tokens are for a GGUF model",
                 "size this one's inputs with --dim or --shape"};
  OPLINE_LET(graph, ReadModelFile(setup.model));
  if (model.format == ModelFormat::kOnnx) OPLINE_TRY(CheckExternalData(setup.model));
  OPLINE_LET(inputs, MakeInputs(graph, setup.inputs));
  model.request.inputs = std::move(inputs);
  if (model.format == ModelFormat::kOnnx) return {};
  OPLINE_LET(layers, LayersOfTfLite(setup.model, model.request.inputs));
  model.request.layers = std::move(layers);
  return {};
}

Status PrepareTokens(const ModelSetup& setup, PreparedModel& model) {
  constexpr int kUsualPrompt = 128, kUsualDecode = 32;
  OPLINE_TRY(OpenForReading(setup.model));
  if (!setup.inputs.dims.empty() || !setup.inputs.shapes.empty() || !setup.inputs.values.empty())
    return Error{"a GGUF model takes no --dim, --shape or --input",
                 "give --prompt-tokens and --decode-tokens"};
  const int prompt = model.request.prompt_tokens = setup.prompt_tokens.value_or(kUsualPrompt);
  const int decode = model.request.decode_tokens = setup.decode_tokens.value_or(kUsualDecode);
  if (prompt + decode == 0)
    return Error{"there are no tokens to run",
                 "give --prompt-tokens or --decode-tokens more than 0"};
  model.phase = setup.phase.value_or(decode > 0 || prompt == 1 ? llama::kDecode : llama::kPrefill);
  if (model.CountedRunsInEach() > 0) return {};
  return Error{fmt::format("these tokens make no run of the phase '{}'", *model.phase),
               "give --phase prefill or decode, and tokens for it"};
}

}  // namespace

Result<PreparedModel> PreparedModel::From(const ModelSetup& setup) {
  PreparedModel model{FormatOfModel(setup.model).value_or(ModelFormat::kOnnx),
                      {},
                      {.model_path = fs::absolute(setup.model),
                       .backend = setup.backend,
                       .threads = setup.threads}};
  OPLINE_TRY(model.format == ModelFormat::kGguf ? PrepareTokens(setup, model)
                                                : PrepareTensors(setup, model));
  OPLINE_LET(library, FindRuntime(RuntimeFor(model.format), setup.runtime_library));
  model.library = std::move(library);
  if (setup.no_hook) model.request.why_no_hook = "--no-hook was given";
  return model;
}

std::size_t PreparedModel::CountedRunsInEach() const {
  if (!phase) return 1;
  if (*phase == llama::kPrefill) return request.prompt_tokens > 1 ? 1 : 0;
  return *phase == llama::kDecode ? request.decode_tokens + (request.prompt_tokens == 1 ? 1 : 0)
                                  : 0;
}

Result<runner::Reply> PreparedModel::Load(Collector& collector,
                                          std::unique_ptr<RunnerProcess>& runner,
                                          const std::function<void()>& on_wait) {
  collector.drain().Describe({.properties = {{0, "runtime_library", library.path}}});
  const auto start = [&]() -> Status {
    OPLINE_LET(started, RunnerProcess::Start(library, &collector));
    runner = std::move(started);
    return {};
  };
  OPLINE_TRY(start());
  OPLINE_LET(backend, ChooseBackend(request.backend, format, runner->runtime()));
  request.backend = backend;
  if (!request.why_no_hook) request.why_no_hook = runner->CheckHook();
  if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
  if (runner->crashed()) OPLINE_TRY(start());
  if (request.why_no_hook && format == ModelFormat::kOnnx) {
    OPLINE_LET(scratch, runner->MakeScratch());
    request.scratch_directory = scratch;
  }
  return runner->Call(runner::kLoad, proto::Encode(request), [&] {
    on_wait();
    return StopSignals::count() > 0;
  });
}

std::vector<std::string> ModelSetup::InputFiles() const {
  std::vector<std::string> files = FilesOfModel(model);
  files.push_back(runtime_library);
  // An input's name may hold an equals sign, and so may its file's.
  for (const std::string& value : inputs.values) {
    for (std::size_t at = value.find('='); at != std::string::npos; at = value.find('=', at + 1))
      files.push_back(value.substr(at + 1));
  }
  return files;
}

}  // namespace opline
