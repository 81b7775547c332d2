#include <array>

#include "kit/runtime.h"
#include "runtimes/onert/import/importer.h"

namespace opline::onert {
namespace {

constexpr std::array kImporters = {kOneTraceImporter};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "onert", .title = "ONE", .importers = kImporters};

}  // namespace opline::onert
