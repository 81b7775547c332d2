#include "driver/prepared_model.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/proto.h"
#include "base/strings.h"
#include "collector/signals.h"
#include "driver/choose_runtime.h"
#include "driver/inputs/decided_shapes.h"
#include "profile/stored.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

Status CheckWeightFiles(const ModelFile& model) {
  OPLINE_LET(files, model.WeightFiles());
  for (const auto& [location, needed] : files) {
    const fs::path path = fs::path(model.path).parent_path() / location;
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (!error && size >= needed) continue;
    return Error{fmt::format("the model keeps its weights in '{}', which is {}", path.string(),
                             error ? "missing" : "cut off"),
                 "copy that file, whole, along with the model"};
  }
  return {};
}

Result<std::string> ChooseBackend(std::string_view wanted, const RuntimeInfo& runtime,
                                  const runner::Reply& opened, std::string_view option_prefix) {
  const BackendRules& rules = runtime.run->backends;
  const std::string typed = AsciiLower(wanted);
  const std::string_view name = rules.respell != nullptr ? rules.respell(typed) : typed;
  for (const std::string& backend : opened.backends) {
    if (name == AsciiLower(backend) || (name.empty() && typed.empty())) return backend;
  }
  const std::string choices = fmt::format("give {}backend one of {}", option_prefix,
                                          AsciiLower(Join(opened.backends, ", ")));
  if (!rules.vary_by_build)
    return Error{fmt::format("opline drives no backend '{}' of {}", wanted, runtime.title),
                 choices};
  return Error{fmt::format("this {} ({}) has no backend '{}'", runtime.title,
                           opened.runtime_version, wanted),
               fmt::format("{}, or load another build with {}runtime-lib", choices, option_prefix)};
}

struct Interface {
  std::vector<runner::Input> inputs;
  std::vector<Input> outputs{};
  std::vector<std::string> warnings{};
  Signature signature{};
  std::optional<runner::Generation> generation{};
};

Result<std::vector<std::string>> FindOperatorLibraries(const ModelSetup& setup,
                                                       const RuntimeInfo& runtime) {
  std::vector<std::string> paths;
  for (const std::string& path : setup.operator_libraries) {
    if (!runtime.run->loads_operator_libraries) {
      return Error{fmt::format("opline cannot add custom operators to {}", runtime.title),
                   "leave out --custom-ops"};
    }
    OPLINE_TRY(OpenForReading(path));
    paths.push_back(fs::absolute(path));
  }
  return paths;
}

Result<std::string> EncodeSourceLayers(const ModelSetup& setup, const RuntimeInfo& runtime,
                                       ModelFormats formats) {
  const ModelFormat* wanted = runtime.run->source_format;
  if (setup.source_model.empty() || (wanted == nullptr && setup.shares_source_model))
    return std::string();
  if (wanted == nullptr) {
    return Error{fmt::format("'{}' has the names of its layers itself", setup.model),
                 fmt::format("leave out {}model", setup.option_prefix)};
  }
  OPLINE_LET(file, ModelFile::Identify(setup.source_model, formats));
  if (file.format != wanted) {
    return Error{
        fmt::format("'{}' is no {}", setup.source_model, wanted->title),
        fmt::format("give --model the {} that was saved with '{}'", wanted->title, setup.model)};
  }
  OPLINE_LET(graph, file.ReadLayers());
  return EncodeGraph(graph);
}

// A language model has no inputs, as its runner makes the tokens.
Result<Interface> InterfaceOf(const ModelFile& file, const ModelSetup& setup,
                              const RuntimeInfo& runtime) {
  const InputOptions& given = setup.inputs;
  if (file.format->takes_tokens()) {
    OPLINE_TRY(OpenForReading(file.path));
    OPLINE_LET(generation, PlanGeneration(setup.prompt_tokens, setup.decode_tokens));
    if (given.dims.empty() && given.shapes.empty() && given.values.empty() &&
        setup.signature.empty())
      return Interface{.generation = generation};
    return Error{fmt::format("a {} model takes no --dim, --shape or --input, and has no signatures",
                             file.format->title),
                 "give --prompt-tokens and --decode-tokens"};
  }
  if (setup.has_tokens() && !runtime.run->generates) {
    return Error{fmt::format("opline cannot make {} generate tokens", runtime.title),
                 "size the model's inputs with --dim or --shape"};
  }
  OPLINE_LET(model, Callable::Of(file, setup.signature, setup.option_prefix));
  const Graph& graph = model.graph;
  const bool can_choose = runtime.run->runs_any_signature;
  if (!can_choose && model.signature.subgraph != kMainGraph) {
    return Error{fmt::format("{} runs only a model's first subgraph, which '{}' is not",
                             runtime.title, model.signature.name),
                 fmt::format("leave out {0}signature or {0}runtime", setup.option_prefix)};
  }
  OPLINE_TRY(CheckWeightFiles(file));
  Interface interface { .signature = model.signature };
  if (setup.has_tokens() || (runtime.run->generates && GeneratesUnasked(model, given))) {
    OPLINE_LET(generation, PlanGeneration(setup.prompt_tokens, setup.decode_tokens));
    interface.generation = generation;
  }
  OPLINE_LET(made, interface.generation
                       ? MakeInputsOfGeneration(model, given, *interface.generation)
                       : MakeInputs(model, given));
  interface.inputs = std::move(made.inputs);
  if (can_choose && setup.signature.empty() && model.all_signatures.size() > 1) {
    interface.warnings.push_back(
        fmt::format("of the signatures {}, only '{}' was run; choose with --signature",
                    "'" + Join(model.all_signatures, "', '") + "'", model.signature.name));
  }
  for (const TensorId id : graph.subgraphs[kMainGraph].outputs)
    interface.outputs.push_back({graph.tensors[id].name, graph.tensors[id].type});
  if (const auto decided = FindShapeDecidedBy(graph, made.synthetic);
      decided && !interface.generation) {
    interface.warnings.push_back(
        fmt::format("synthetic values of {} decide the size of what '{}' gives, so the work may "
                    "differ from that "
                    "on real data; give --input NAME=FILE.npy",
                    Join(decided->inputs, ", "), graph.DisplayName(decided->layer)));
  }
  return interface;
}

}  // namespace

Result<PreparedModel> PreparedModel::From(const ModelSetup& setup, const DriverContext& context) {
  OPLINE_LET(file, ModelFile::Identify(setup.model, context.formats));
  OPLINE_LET(runtime, ChooseRuntime(context.runtimes, file, setup.runtime, setup.option_prefix));
  if (runtime->run->check != nullptr) OPLINE_TRY(runtime->run->check(file));
  OPLINE_LET(interface, InterfaceOf(file, setup, *runtime));
  OPLINE_LET(operators, FindOperatorLibraries(setup, *runtime));
  OPLINE_LET(source_layers, EncodeSourceLayers(setup, *runtime, context.formats));
  if (setup.phase && !interface.generation)
    return Error{"--phase is for profiles, and for models that generate tokens", "leave it out"};
  OPLINE_LET(phases, interface.generation ? PhasesOf(*interface.generation, setup.phase)
                                          : std::vector{CountedPhase()});
  const bool takes_library =
      setup.runtime_of_library == nullptr || setup.runtime_of_library == runtime;
  OPLINE_LET(library, FindLibrary(*runtime, takes_library ? setup.runtime_library : "",
                                  setup.option_prefix));
  runner::LoadRequest request{.model_path = fs::absolute(file.path),
                              .backend = setup.backend,
                              .threads = setup.threads,
                              .inputs = std::move(interface.inputs),
                              .subgraph = static_cast<std::uint32_t>(interface.signature.subgraph),
                              .operator_libraries = std::move(operators),
                              .generation = interface.generation,
                              .source_layers = std::move(source_layers)};
  if (setup.no_hook) request.why_no_hook = "--no-hook was given";
  return PreparedModel{&context,
                       file,
                       library,
                       std::move(request),
                       phases,
                       interface.outputs,
                       interface.warnings,
                       interface.signature.name,
                       setup.option_prefix};
}

Result<runner::Reply> PreparedModel::Load(Collector& collector,
                                          std::unique_ptr<RunnerProcess>& runner,
                                          const std::function<void()>& on_wait) {
  collector.drain().Describe({.properties = {{0, "runtime_library", library.path}}});
  if (!signature.empty()) collector.drain().Describe({.properties = {{0, "signature", signature}}});
  for (const std::string& warning : warnings)
    collector.drain().Describe({.warnings = {{0, warning}}});
  const auto start = [&]() -> Status {
    OPLINE_LET(started, RunnerProcess::Start(library, &collector, *context));
    runner = std::move(started);
    return {};
  };
  OPLINE_TRY(start());
  OPLINE_LET(backend, ChooseBackend(request.backend, runtime(), runner->runtime(), option_prefix));
  request.backend = backend;
  if (const auto why_no_hook = runtime().run->backends.why_no_hook) {
    if (const char* why = why_no_hook(backend)) request.why_no_hook = why;
  }
  const SelfCheck* check = runtime().run->self_check;
  if (check != nullptr && !request.why_no_hook) request.why_no_hook = runner->CheckHook(*check);
  if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
  if (runner->crashed()) OPLINE_TRY(start());
  if (check != nullptr && request.why_no_hook) {
    OPLINE_LET(scratch, runner->MakeScratch());
    request.scratch_directory = scratch;
  }
  return runner->Call(runner::kLoad, proto::Encode(request), [&] {
    on_wait();
    return StopSignals::count() > 0;
  });
}

std::vector<std::string> ModelSetup::InputFiles(ModelFormats formats) const {
  std::vector<std::string> files = FilesOfModel(model, formats);
  files.insert(files.end(), {source_model, runtime_library});
  files.insert(files.end(), operator_libraries.begin(), operator_libraries.end());
  // An input's name may hold an equals sign, and so may its file's.
  for (const std::string& value : inputs.values) {
    for (std::size_t at = value.find('='); at != std::string::npos; at = value.find('=', at + 1))
      files.push_back(value.substr(at + 1));
  }
  return files;
}

}  // namespace opline
