#include <fmt/core.h>

#include <array>

#include "kit/runtime.h"
#include "link/by_place_or_name.h"
#include "models/nnpackage/format.h"
#include "runtimes/onert/import/importer.h"

namespace opline::onert {
namespace {

constexpr std::array kImporters = {kOneTraceImporter};
constexpr HookInfo kHook{.name = "onert", .title = "ONE"};

// They serve the SDK's recordings too.
constexpr link::Linker LinkerFor(const ModelFormat& format) {
  return {.format = &format, .from_own_layers = link::LinkByPlaceOrName, .is_general = true};
}
constexpr std::array kLinkers = {LinkerFor(tflite::kFormat), LinkerFor(tflite::kCircleFormat),
                                 LinkerFor(nnpackage::kFormat)};

Status CheckExtension(const ModelFile& model) {
  if (model.format == &nnpackage::kFormat || model.format->IsNameOfOne(model.path)) return {};
  return Error{fmt::format("ONE goes by a file's extension, and '{}' is a {} model", model.path,
                           model.format->title),
               fmt::format("end its name with {}", model.format->extension)};
}

constexpr std::array kFormats = {FormatScore{&tflite::kFormat, FormatScore::kImported},
                                 FormatScore{&tflite::kCircleFormat, FormatScore::kNative},
                                 FormatScore{&nnpackage::kFormat, FormatScore::kNative}};
constexpr RunSupport kRun{.formats = kFormats,
                          .library = {.file = "libonert.so",
                                      .package = "onert",
                                      .subfolder = "native",
                                      .how_to_install = "'pip install onert'"},
                          .backends = {.vary_by_build = true},
                          .other_hooks = "acl,opencl",
                          .check = CheckExtension};

// "builtin" is not among them: it only copies and runs subgraphs, so nothing falls back on it.
using enum BackendClass;
constexpr std::array kBackends = {
    KnownBackend{"acl_neon", {kCpu}},  KnownBackend{"cpu", {kCpu}},
    KnownBackend{"ruy", {kCpu}},       KnownBackend{"train", {kCpu}},
    KnownBackend{"xnnpack", {kCpu}},   KnownBackend{"acl_cl", {kDevice}},
    KnownBackend{"gpu_cl", {kDevice}}, KnownBackend{"trix", {kDevice}}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "onert",
                                          .title = "ONE",
                                          .importers = kImporters,
                                          .linkers = kLinkers,
                                          .backends = kBackends,
                                          .hook = &kHook,
                                          .run = &kRun};

}  // namespace opline::onert
