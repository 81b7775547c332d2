#include <array>

#include "kit/runtime.h"
#include "runtimes/tensorrt/import/importer.h"

namespace opline::tensorrt {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"TensorRT"};
constexpr std::array kImporters = {kTrtexecImporter};

using enum BackendClass;
constexpr std::array kBackends = {KnownBackend{"TensorRT", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "tensorrt",
                                          .title = "TensorRT",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .backends = kBackends};

}  // namespace opline::tensorrt
