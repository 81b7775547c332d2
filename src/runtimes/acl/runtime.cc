#include <array>

#include "kit/runtime.h"
#include "runtimes/acl/export/acl.h"
#include "runtimes/acl/import/importer.h"

namespace opline::acl {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"Arm Compute Library"};
constexpr std::array kImporters = {kAclImporter};
constexpr std::array kExporters = {&kAclJsonExporter, &kAclPrettyExporter};

using enum BackendClass;
constexpr std::array kBackends = {KnownBackend{"CPU", {kCpu}}, KnownBackend{"OpenCL", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "acl",
                                          .title = "Arm Compute Library",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .exporters = kExporters,
                                          .backends = kBackends};

}  // namespace opline::acl
