#include <array>

#include "kit/runtime.h"
#include "runtimes/nntrainer/import/importer.h"

namespace opline::nntrainer {
namespace {

constexpr std::array kImporters = {kReportImporter};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "nntrainer", .title = "NNTrainer", .importers = kImporters};

}  // namespace opline::nntrainer
