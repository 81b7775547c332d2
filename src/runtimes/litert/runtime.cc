#include <array>

#include "base/strings.h"
#include "kit/runtime.h"
#include "runtimes/litert/import/importer.h"
#include "runtimes/litert/resolve/linker.h"
#include "runtimes/litert/resolve/step_work.h"

namespace opline::litert {
namespace {

constexpr std::array<std::string_view, 2> kAliases = {"LiteRT", "TFLite"};
constexpr std::array kImporters = {kTfLiteBenchmarkImporter};
constexpr std::array kLinkers = {kLinker};
constexpr HookInfo kHook{.name = "litert", .title = "LiteRT"};

std::string_view RespellBackend(std::string_view typed) {
  return IsOneOf(typed, {"none", "builtin"}) ? "cpu" : typed;
}

constexpr std::array kFormats = {FormatScore{&tflite::kFormat, FormatScore::kNative}};
constexpr RunSupport kRun{.formats = kFormats,
                          .library = {.file = "libLiteRt.so",
                                      .package = "ai_edge_litert",
                                      .how_to_install = "'pip install ai-edge-litert'"},
                          .backends = {.respell = RespellBackend},
                          .runs_any_signature = true};

using enum BackendClass;
// In a log, XNNPACK has rounded each time down to whole microseconds.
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
                                          .hook = &kHook,
                                          .run = &kRun};

}  // namespace opline::litert
