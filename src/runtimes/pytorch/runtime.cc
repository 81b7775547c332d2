#include <array>

#include "kit/runtime.h"
#include "runtimes/pytorch/import/importer.h"

namespace opline::pytorch {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"PyTorch"};
constexpr std::array kImporters = {kKinetoTraceImporter};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "pytorch", .title = "PyTorch", .aliases = kAliases, .importers = kImporters};

}  // namespace opline::pytorch
