#include <array>

#include "kit/runtime.h"
#include "runtimes/armnn/import/importer.h"
#include "runtimes/armnn/import/stream_reader.h"
#include "runtimes/armnn/resolve/linker.h"
#include "runtimes/armnn/server/server.h"

namespace opline::armnn {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"ArmNN"};
constexpr std::array kImporters = {kArmNnStreamImporter, kArmNnJsonImporter};
constexpr std::array kLinkers = {kLinker};
constexpr ServerInfo kServer{.listen = ArmNnServer::Listen,
                             .client_option = "m_ProfilingOptions.m_EnableProfiling",
                             .sdk_variable = kSdkVariable};

using enum BackendClass;
constexpr std::array kBackends = {
    KnownBackend{"CpuRef", {kReference}}, KnownBackend{"TosaRef", {kReference}},
    KnownBackend{"CpuAcc", {kCpu}},       KnownBackend{"GpuAcc", {kDevice}},
    KnownBackend{"GpuFsa", {kDevice}},    KnownBackend{"EthosNAcc", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "armnn",
                                          .title = "Arm NN",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .linkers = kLinkers,
                                          .backends = kBackends,
                                          .server = &kServer,
                                          .make_packet_reader = MakeStreamReader};

}  // namespace opline::armnn
