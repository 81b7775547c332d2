#include <array>

#include "kit/runtime.h"
#include "runtimes/acl/export/acl.h"
#include "runtimes/acl/import/importer.h"
#include "runtimes/acl/resolve/facts.h"

namespace opline::acl {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"Arm Compute Library"};
constexpr std::array kImporters = {kAclImporter, kAclTextImporter};
constexpr std::array kExporters = {&kAclJsonExporter, &kAclPrettyExporter};
constexpr HookInfo kHook{.name = "acl", .title = "Compute Library"};

using enum BackendClass;
constexpr std::array kBackends = {KnownBackend{"CPU", {kCpu}}, KnownBackend{"OpenCL", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "acl",
                                          .title = "Arm Compute Library",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .exporters = kExporters,
                                          .backends = kBackends,
                                          .resolve = DeclareNodes,
                                          .hook = &kHook};

}  // namespace opline::acl
