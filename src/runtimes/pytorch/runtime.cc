#include <array>

#include "kit/runtime.h"
#include "models/pt2/format.h"
#include "runtimes/pytorch/abi/names.h"
#include "runtimes/pytorch/import/importer.h"
#include "runtimes/pytorch/resolve/resolve.h"

namespace opline::pytorch {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"PyTorch"};
constexpr std::array kImporters = {kKinetoTraceImporter};
constexpr HookInfo kHook{.name = "pytorch", .title = "PyTorch"};
constexpr std::array kBackends = {KnownBackend{"cpu", {BackendClass::kCpu}}};
constexpr std::array kFormats = {FormatScore{&pt2::kFormat, FormatScore::kNative}};
constexpr RunSupport kRun{.formats = kFormats,
                          .library = {.file = "libtorch_cpu.so",
                                      .package = "torch",
                                      .how_to_install = "'pip install torch'"},
                          .other_hooks = "pytorch,openmp",
                          .loads_operator_libraries = true};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = kRuntime,
                                          .title = "PyTorch",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .backends = kBackends,
                                          .resolve = Resolve,
                                          .hook = &kHook,
                                          .run = &kRun};

}  // namespace opline::pytorch
