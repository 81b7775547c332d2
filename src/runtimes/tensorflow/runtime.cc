#include <array>

#include "kit/runtime.h"
#include "runtimes/tensorflow/import/importer.h"

namespace opline::tensorflow {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"TensorFlow"};
constexpr std::array kImporters = {kTimelineImporter};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "tensorflow", .title = "TensorFlow", .aliases = kAliases, .importers = kImporters};

}  // namespace opline::tensorflow
