#include <array>

#include "kit/runtime.h"
#include "runtimes/armnn/import/importer.h"
#include "runtimes/armnn/import/stream_reader.h"
#include "runtimes/armnn/resolve/facts.h"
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

constexpr HookInfo kHook{.name = "armnn", .title = "Arm NN"};

constexpr std::array kFormats = {FormatScore{&tflite::kFormat, FormatScore::kImported}};
constexpr RunSupport kRun{
    .formats = kFormats,
    .library = {.file = "libarmnn.so",
                .program = "ExecuteNetwork",
                .how_to_install = "install it (on Debian: libarmnntfliteparser-dev and a backend)"},
    .backends = {.vary_by_build = true},
    .other_hooks = "acl,opencl"};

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
                                          .resolve = DeclareOwnLayers,
                                          .hook = &kHook,
                                          .run = &kRun,
                                          .server = &kServer,
                                          .make_packet_reader = MakeStreamReader};

}  // namespace opline::armnn
