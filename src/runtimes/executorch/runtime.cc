#include <array>

#include "kit/runtime.h"
#include "models/etrecord/format.h"
#include "models/pte/format.h"
#include "runtimes/executorch/abi/names.h"
#include "runtimes/executorch/import/importer.h"
#include "runtimes/executorch/resolve/facts.h"
#include "runtimes/executorch/resolve/linkers.h"

namespace opline::executorch {
namespace {

constexpr std::array kImporters = {kEtDumpImporter};
constexpr std::array kLinkers = {link::Linker{&pte::kFormat, LinkToProgram},
                                 link::Linker{&etrecord::kFormat, LinkToRecord}};
constexpr std::array kBackends = {KnownBackend{kKernelBackend, {BackendClass::kReference}},
                                  KnownBackend{kXnnpackBackend, {BackendClass::kCpu}}};
constexpr HookInfo kHook{.name = "executorch", .title = "ExecuTorch"};
constexpr std::array kFormats = {FormatScore{&pte::kFormat, FormatScore::kNative}};
constexpr RunSupport kRun{.formats = kFormats,
                          .library = {.file = "libexecutorch.so",
                                      .package = "executorch",
                                      .how_to_install = "'pip install executorch'"},
                          .runs_any_signature = true,
                          .loads_operator_libraries = true,
                          .source_format = &etrecord::kFormat};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = kRuntime,
                                          .title = "ExecuTorch",
                                          .importers = kImporters,
                                          .linkers = kLinkers,
                                          .backends = kBackends,
                                          .find_layers = FindLayers,
                                          .resolve = Resolve,
                                          .hook = &kHook,
                                          .run = &kRun};

}  // namespace opline::executorch
