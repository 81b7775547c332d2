#include "app/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "base/strings.h"
#include "format/reader.h"
#include "kit/import/chrome/importer.h"
#include "kit/import/unpack.h"
#include "kit/runner/protocol.h"
#include "models/model_file.h"
#include "models/onnx/reader.h"
#include "profile/stored.h"
#include "profile/total_time.h"
#include "replay/recording.h"
#include "runtimes/acl/import/importer.h"
#include "runtimes/armnn/import/importer.h"
#include "runtimes/armnn/import/stream_reader.h"
#include "runtimes/litert/import/importer.h"
#include "runtimes/onert/import/importer.h"
#include "runtimes/onnxruntime/import/importer.h"
#include "runtimes/onnxruntime/resolve/linker.h"
#include "runtimes/openvino/import/importer.h"
#include "runtimes/pytorch/import/importer.h"
#include "runtimes/tensorrt/import/importer.h"

namespace opline {
namespace {

constexpr Importer kRecordingImporter{
    .name = "opline",
    .description = "an opline recording",
    .sniff = format::IsRecording,
    .read = [](ByteStream& input) { return ReadRecording(input, {armnn::MakeStreamReader}); }};

// The more particular come first: several are kinds of Chrome trace, and a log can hold anything.
constexpr std::array kImporters = {
    kRecordingImporter, kArmNnStreamImporter,     kOnnxRuntimeProfileImporter, kKinetoTraceImporter,
    kOneTraceImporter,  kChromeTraceImporter,     kArmNnJsonImporter,          kAclImporter,
    kTrtexecImporter,   kTfLiteBenchmarkImporter, kOpenVinoCountersImporter,
};

// A profile may come far down in a log, after whole tensors that the program printed.
constexpr std::array<std::size_t, 2> kSniffBytes = {1 << 18, 64 << 20};

Error Unrecognised(std::string_view first_bytes, const std::string& name) {
  std::vector<std::string_view> formats;
  for (const Importer& importer : kImporters) formats.push_back(importer.description);
  const std::string supported = "opline reads " + Join(formats, "; ");
  if (first_bytes.empty()) {
    return {fmt::format("'{}' is empty", name),
            "let the program that writes it finish (in ONNX Runtime, call end_profiling()). " +
                supported};
  }
  if (name.ends_with(".onnx") || name.ends_with(".tflite") || name.ends_with(".gguf"))
    return {fmt::format("'{}' is not a profile", name), "to profile a model, use 'opline run'"};
  if (first_bytes.starts_with("\xFF\xFE") || first_bytes.starts_with("\xFE\xFF"))
    return {fmt::format("'{}' is UTF-16 text", name),
            "convert it: iconv -f UTF-16 -t UTF-8 FILE | opline report -"};
  return {fmt::format("'{}' is in no format that opline reads", name), supported};
}

// It has the stream that is read in place of the one given.
class Unpacked {
 public:
  explicit Unpacked(ByteStream& given) : stream_(&given) {
    if (IsGzip(given.Peek(2))) stream_ = &inflated_.emplace(Gunzip(given, is_cut_off));
    if (stream_->Peek(3).starts_with("\xEF\xBB\xBF")) stream_->Skip(3);
  }
  Unpacked(const Unpacked&) = delete;
  ByteStream& stream() const { return *stream_; }

  bool is_cut_off = false;

 private:
  std::optional<ByteStream> inflated_;
  ByteStream* stream_;
};

Result<Profile> Import(const Importer& importer, ByteStream& input, const std::string& layer_info) {
  if (layer_info.empty()) return importer.read(input);
  if (importer.read_with_layer_info == nullptr)
    return Error{fmt::format("it is {}, which has no --layer-info", importer.description),
                 "leave that out"};
  OPLINE_LET(file, ByteStream::Open(layer_info));
  const Unpacked unpacked(file);
  return importer.read_with_layer_info(input, &unpacked.stream());
}

void AddGraph(Model& model, const AttachedGraph& file) {
  Result<Graph> graph = Error{"its format is '" + file.format + "', and opline reads 'onnx'"};
  if (file.format == "onnx") graph = onnx::ReadGraph(file.bytes);
  if (file.format == runner::kLayersFormat) {
    if (std::optional<Graph> layers = DecodeGraph(file.bytes)) graph = std::move(*layers);
  }
  if (!graph) {
    model.warnings.push_back("an attached graph was ignored: " + graph.error().what);
  } else if (file.is_executed) {
    model.executed = std::move(*graph);
  } else if (model.graph.nodes.empty() && graph->format != "tflite") {
    model.graph = std::move(*graph);
    model.links_given = false;
  } else if (model.links_given) {
    model.source = std::move(*graph);
  }
}

std::string NameOfModelIn(const std::string& file) {
  const std::filesystem::path path(file);
  return path.extension() == ".gz" ? path.stem() : path.filename();
}

// Two sessions or processes may load one file, and --select-model goes by name.
void TellModelsApart(Profile& profile) {
  IdVector<ModelId, std::optional<Nanos>> first_run(profile.models.size());
  for (const Run& run : profile.runs) {
    if (run.mark != Run::Mark::kSetup)
      first_run[run.model] = std::min(run.begin, first_run[run.model].value_or(run.begin));
  }
  std::set<std::pair<Nanos, ModelId>> in_order;
  for (const ModelId id : first_run.ids()) {
    if (first_run[id]) in_order.emplace(*first_run[id], id);
  }
  std::map<std::string, int> uses;
  for (const auto& [time, id] : in_order) {
    std::string& name = profile.models[id].name;
    if (const int use = ++uses[name]; use > 1) name += fmt::format(" #{}", use);
  }
}

void HideArguments(Properties& properties) {
  const auto command = properties.find("command");
  if (command == properties.end() || properties.contains("command_kept")) return;
  // The first word is plain, or in single quotes.
  std::string_view program = command->second;
  const bool is_quoted = RemovePrefix(program, "'");
  program = program.substr(0, program.find(is_quoted ? '\'' : ' '));
  command->second = ShellWord(std::filesystem::path(program).filename().string());
}

// By their layers, their edges and their weights' shapes. A recording has no more.
bool AreTheSameModel(const Graph& a, const Graph& b) {
  const auto same_tensors = [&](const std::vector<TensorId>& ours,
                                const std::vector<TensorId>& theirs) {
    return std::equal(
        ours.begin(), ours.end(), theirs.begin(), theirs.end(), [&](TensorId x, TensorId y) {
          const Tensor &one = a.tensors[x], &other = b.tensors[y];
          return one.name == other.name && (!one.is_initializer || one.type == other.type);
        });
  };
  return std::equal(a.nodes.begin(), a.nodes.end(), b.nodes.begin(), b.nodes.end(),
                    [&](const Node& x, const Node& y) {
                      return x.name == y.name && x.type == y.type &&
                             same_tensors(x.inputs, y.inputs);
                    });
}

// The only model that ran, or the one that bears the file's name or was selected.
Result<ModelId> ModelFor(const Profile& profile, const ModelFiles& files) {
  std::set<ModelId> ran;
  for (const Step& step : profile.steps) {
    if (!step.stand_in) ran.insert(step.model);
  }
  if (ran.size() == 1) return *ran.begin();
  if (ran.empty()) return Error{"the profile has no steps to link to --model", "leave out --model"};
  const std::string wanted =
      files.selected.value_or(std::filesystem::path(files.original).filename());
  std::vector<std::string> names;
  for (const ModelId id : ran) {
    if (names.emplace_back(profile.models[id].name) == wanted) return id;
  }
  return Error{"the profile has several models: " + Join(names, ", "),
               "say which one --model is, with 'opline report --select-model NAME'"};
}

Status AddModelFiles(Profile& profile, const ModelFiles& files) {
  if (files.original.empty()) {
    if (files.optimized.empty()) return {};
    return Error{"--optimized-model needs the model that it was made from", "add --model FILE"};
  }
  OPLINE_LET(graph, ReadModelFile(files.original));
  OPLINE_LET(chosen, ModelFor(profile, files));
  Model& model = profile.models[chosen];
  if ((model.source && model.source->format == "tflite") ||
      (!model.links_given && !model.graph.nodes.empty())) {
    if (AreTheSameModel(graph, model.source ? *model.source : model.graph) &&
        files.optimized.empty())
      return {};
    return Error{
        fmt::format("the recording holds its own graph of '{}', and not this one", model.name),
        "leave out --model and --optimized-model"};
  }
  if (!files.selected) model.name = std::filesystem::path(files.original).filename();
  if (graph.format == "tflite" && !IsOneOf(model.runtime, {"TFLite", "LiteRT", "ArmNN"}))
    return Error{"a TFLite file cannot be linked to this profile",
                 "give it with one of benchmark_model or Arm NN"};
  if (!model.graph.nodes.empty() || graph.format == "tflite") {
    model.source = std::move(graph);
    return {};
  }
  model.graph = std::move(graph);
  model.links_given = false;
  if (files.optimized.empty()) return {};
  OPLINE_LET(executed, onnx::ReadGraphFile(files.optimized));
  model.executed = std::move(executed);
  return {};
}

}  // namespace

std::span<const Importer> Importers() { return kImporters; }

Result<Profile> LoadProfile(ByteStream& given, const std::string& name, const ModelFiles& files,
                            const LoadOptions& options) {
  const auto cannot_read = [&](const Error& error) {
    return Error{fmt::format("cannot read '{}': {}", name, error.what), error.hint};
  };
  Unpacked unpacked(given);
  ByteStream& input = unpacked.stream();
  std::string_view first_bytes;
  const auto* importer = kImporters.end();
  for (const std::size_t size : kSniffBytes) {
    if (importer != kImporters.end()) break;
    first_bytes = input.Peek(size).substr(0, size);
    if (!input.status()) return cannot_read(input.status().error());
    importer = std::find_if(kImporters.begin(), kImporters.end(),
                            [&](const Importer& one) { return one.sniff(first_bytes); });
  }
  if (importer == kImporters.end()) return Unrecognised(first_bytes, name);

  Result<Profile> profile = Import(*importer, input, files.layer_info);
  if (!profile) return cannot_read(profile.error());
  // A checksum comes only at the very end.
  while (&input != &given && !input.Peek(1).empty()) input.Skip(input.Peek(1).size());
  if (!input.status()) return cannot_read(input.status().error());
  if (!CanSumItsTimes(*profile))
    return cannot_read(
        {"its times add up to over a century", "check their unit, or make it again"});
  if (unpacked.is_cut_off && profile->complete) profile->NoteLoss("its gzip data is cut off");
  if (profile->format.empty()) profile->format = importer->name;
  for (Model& model : profile->models) {
    for (const AttachedGraph& file : std::exchange(model.attached, {})) AddGraph(model, file);
    if (model.name.empty()) model.name = NameOfModelIn(name);
  }
  if (!options.keeps_command) HideArguments(profile->properties);
  TellModelsApart(*profile);
  OPLINE_TRY(AddModelFiles(*profile, files));
  OPLINE_TRY(link::LinkSteps(*profile, options.warmup));
  return profile;
}

}  // namespace opline
