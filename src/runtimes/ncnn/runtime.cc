#include <array>

#include "kit/runtime.h"
#include "runtimes/ncnn/import/importer.h"

namespace opline::ncnn {
namespace {

constexpr std::array kImporters = {kLayerLogImporter};
// Milliseconds are printed with two decimals.
constexpr std::array kBackends = {
    KnownBackend{"CPU", {BackendClass::kCpu, std::chrono::microseconds(10)}},
    KnownBackend{"Vulkan", {BackendClass::kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "ncnn", .title = "ncnn", .importers = kImporters, .backends = kBackends};

}  // namespace opline::ncnn
