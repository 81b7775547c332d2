#include <array>

#include "kit/runtime.h"
#include "runtimes/acl/import/importer.h"

namespace opline::acl {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"Arm Compute Library"};
constexpr std::array kImporters = {kAclImporter};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "acl", .title = "Arm Compute Library", .aliases = kAliases, .importers = kImporters};

}  // namespace opline::acl
