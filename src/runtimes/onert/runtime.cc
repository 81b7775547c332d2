#include <array>

#include "kit/runtime.h"
#include "runtimes/onert/import/importer.h"

namespace opline::onert {
namespace {

constexpr std::array kImporters = {kOneTraceImporter};

using enum BackendClass;
constexpr std::array kBackends = {
    KnownBackend{"acl_neon", {kCpu}},  KnownBackend{"cpu", {kCpu}},
    KnownBackend{"ruy", {kCpu}},       KnownBackend{"xnnpack", {kCpu}},
    KnownBackend{"acl_cl", {kDevice}}, KnownBackend{"gpu_cl", {kDevice}},
    KnownBackend{"trix", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "onert", .title = "ONE", .importers = kImporters, .backends = kBackends};

}  // namespace opline::onert
