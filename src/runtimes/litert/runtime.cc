#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/strings.h"
#include "kit/runtime.h"
#include "profile/stored.h"
#include "runtimes/litert/import/importer.h"
#include "runtimes/litert/resolve/linker.h"
#include "runtimes/litert/resolve/step_work.h"

namespace opline::litert {
namespace {

constexpr std::array<std::string_view, 2> kAliases = {"LiteRT", "TFLite"};
constexpr std::array kImporters = {kTfLiteBenchmarkImporter};
constexpr std::array kLinkers = {kLinker};

// The runner's options are the file's layers, which LiteRT does not tell. The file's inner shapes
// hold only for the inputs that it was stored with.
Result<Prepared> Prepare(const ModelFile& model, const RunSettings& settings) {
  OPLINE_LET(file, MapFile(model.path));
  OPLINE_LET(graph, tflite::ReadGraph(file.bytes(), tflite::OpenExtents::kAsStored));
  const std::vector<TensorId> stored = graph.subgraphs[kMainGraph].inputs;
  const auto is_as_stored = [&](TensorId id, const runner::Input& input) {
    return graph.tensors[id].type.shape == input.shape;
  };
  if (std::equal(stored.begin(), stored.end(), settings.inputs.begin(), settings.inputs.end(),
                 is_as_stored))
    return Prepared{EncodeGraph(graph)};
  OPLINE_LET(open, tflite::ReadGraph(file.bytes()));
  return Prepared{EncodeGraph(open)};
}

std::string_view RespellBackend(std::string_view typed) {
  return IsOneOf(typed, {"none", "builtin"}) ? "cpu" : typed;
}

constexpr std::array kFormats = {FormatScore{&tflite::kFormat, FormatScore::kNative}};
constexpr RunSupport kRun{.formats = kFormats,
                          .library = {.file = "libLiteRt.so",
                                      .package = "ai_edge_litert",
                                      .how_to_install = "'pip install ai-edge-litert'"},
                          .backends = {.respell = RespellBackend},
                          .prepare = Prepare};

using enum BackendClass;
// XNNPACK rounds each time down to whole microseconds.
constexpr std::array kBackends = {KnownBackend{"CPU", {kReference}},
                                  KnownBackend{"XNNPACK", {kCpu, std::chrono::microseconds(1)}},
                                  KnownBackend{"TfLiteGpuDelegate", {kDevice}},
                                  KnownBackend{"TfLiteGpuDelegateV2", {kDevice}},
                                  KnownBackend{"TfLiteHexagonDelegate", {kDevice}},
                                  KnownBackend{"TfLiteNnapiDelegate", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "litert",
                                          .title = "LiteRT",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .linkers = kLinkers,
                                          .backends = kBackends,
                                          .resolve = DeclareWorkDoneOnce,
                                          .run = &kRun};

}  // namespace opline::litert
