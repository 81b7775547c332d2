#include <array>

#include "kit/runtime.h"
#include "runtimes/pytorch/abi/names.h"
#include "runtimes/pytorch/import/importer.h"
#include "runtimes/pytorch/resolve/resolve.h"

namespace opline::pytorch {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"PyTorch"};
constexpr std::array kImporters = {kKinetoTraceImporter};
constexpr HookInfo kHook{.name = "pytorch", .title = "PyTorch"};
constexpr std::array kBackends = {KnownBackend{"cpu", {BackendClass::kCpu}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = kRuntime,
                                          .title = "PyTorch",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .backends = kBackends,
                                          .resolve = Resolve,
                                          .hook = &kHook};

}  // namespace opline::pytorch
