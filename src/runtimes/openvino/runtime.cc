#include <array>

#include "kit/runtime.h"
#include "models/ir/format.h"
#include "models/tflite/format.h"
#include "runtimes/openvino/abi/names.h"
#include "runtimes/openvino/import/importer.h"
#include "runtimes/openvino/resolve/executed_graph.h"
#include "runtimes/openvino/resolve/linker.h"

namespace opline::openvino {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"OpenVINO"};
constexpr std::array kImporters = {kOpenVinoCountersImporter};
constexpr std::array kLinkers = {
    link::Linker{
        .format = &onnx::kFormat, .from_own_layers = LinkCounters, .from_step_names = TakeFile},
    link::Linker{
        .format = &tflite::kFormat, .from_own_layers = LinkCounters, .from_step_names = TakeFile},
    link::Linker{.format = &ir::kFormat,
                 .from_own_layers = LinkCounters,
                 .from_step_names = TakeFile,
                 .from_own_graphs = LinkByExecutedGraphs,
                 .delegated_backend = kDelegatedBackend}};
constexpr std::array kBackends = {KnownBackend{"CPU", {BackendClass::kCpu}}};
constexpr HookInfo kHook{.name = "openvino", .title = "OpenVINO"};

constexpr std::array kFormats = {FormatScore{&ir::kFormat, FormatScore::kNative},
                                 FormatScore{&onnx::kFormat, FormatScore::kImported},
                                 FormatScore{&tflite::kFormat, FormatScore::kImported}};
constexpr RunSupport kRun{.formats = kFormats,
                          .library = {.file = "libopenvino_c.so",
                                      .package = "openvino",
                                      .subfolder = "libs",
                                      .how_to_install = "'pip install openvino'"},
                          .backends = {.exact = "CPU-F32"},
                          .other_hooks = "openvino",
                          .loads_operator_libraries = true};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "openvino",
                                          .title = "OpenVINO",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .linkers = kLinkers,
                                          .backends = kBackends,
                                          .hook = &kHook,
                                          .run = &kRun};

}  // namespace opline::openvino
