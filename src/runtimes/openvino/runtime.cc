#include <array>

#include "kit/runtime.h"
#include "runtimes/openvino/import/importer.h"
#include "runtimes/openvino/resolve/linker.h"

namespace opline::openvino {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"OpenVINO"};
constexpr std::array kImporters = {kOpenVinoCountersImporter};
constexpr std::array kLinkers = {kLinker};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "openvino",
                                          .title = "OpenVINO",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .linkers = kLinkers};

}  // namespace opline::openvino
