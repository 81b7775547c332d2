#include "collector/prepared_model.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/proto.h"
#include "base/strings.h"
#include "collector/signals.h"
#include "models/onnx/reader.h"
#include "wire/onnx/external_data.h"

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

Result<std::string> ChooseBackend(std::string_view wanted, const runner::Reply& runtime) {
  const std::string lower = AsciiLower(wanted);
  for (const std::string& backend : runtime.backends) {
    if (IsOneOf(lower, {AsciiLower(backend), AsciiLower(backend) + "executionprovider"}))
      return backend;
  }
  return Error{
      fmt::format("this ONNX Runtime ({}) has no backend '{}'", runtime.runtime_version, wanted),
      fmt::format("give --backend one of {}, or load another build with --runtime-lib",
                  AsciiLower(Join(runtime.backends, ", ")))};
}

}  // namespace

Result<PreparedModel> PreparedModel::From(const ModelSetup& setup) {
  OPLINE_LET(graph, onnx::ReadGraphFile(setup.model));
  OPLINE_TRY(CheckExternalData(setup.model));
  OPLINE_LET(inputs, MakeInputs(graph, setup.inputs));
  OPLINE_LET(library, FindOnnxRuntime(setup.runtime_library));
  PreparedModel prepared{library,
                         {.model_path = fs::absolute(setup.model),
                          .backend = setup.backend,
                          .threads = setup.threads,
                          .inputs = std::move(inputs)}};
  if (setup.no_hook) prepared.request.why_no_hook = "--no-hook was given";
  return prepared;
}

Result<runner::Reply> PreparedModel::Load(Collector& collector, const TempDir& scratch,
                                          std::unique_ptr<RunnerProcess>& runner,
                                          const std::function<void()>& on_wait) {
  collector.drain().Describe({.properties = {{0, "runtime_library", library.path}}});
  const auto start = [&]() -> Status {
    OPLINE_LET(started, RunnerProcess::Start(library, &collector));
    runner = std::move(started);
    return {};
  };
  OPLINE_TRY(start());
  OPLINE_LET(backend, ChooseBackend(request.backend, runner->runtime()));
  request.backend = backend;
  request.scratch_directory = scratch.path();
  if (!request.why_no_hook) request.why_no_hook = runner->CheckHook();
  if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
  if (runner->crashed()) OPLINE_TRY(start());
  const auto load = [&] {
    return runner->Call(runner::kLoad, proto::Encode(request), [&] {
      on_wait();
      return StopSignals::count() > 0;
    });
  };
  OPLINE_LET(reply, load());
  if (!reply.hook_mismatch) return reply;
  request.why_no_hook =
      "the dispatch hook failed its check on this model (" + *reply.hook_mismatch + ")";
  return load();
}

}  // namespace opline
