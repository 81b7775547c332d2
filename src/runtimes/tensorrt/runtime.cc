#include <array>

#include "kit/runtime.h"
#include "runtimes/tensorrt/import/importer.h"
#include "runtimes/tensorrt/resolve/step_names.h"

namespace opline::tensorrt {
namespace {

constexpr std::array<std::string_view, 1> kAliases = {"TensorRT"};
constexpr std::array kImporters = {kTrtexecImporter};

using enum BackendClass;
constexpr std::array kBackends = {KnownBackend{"TensorRT", {kDevice}}};

// For a recording of its NVTX ranges.
void FindLayers(Profile& profile, Model& model, std::span<const StepId> steps) {
  if (!model.averages && model.graph.nodes.empty()) SplitSteps(profile, model, steps, {});
}

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "tensorrt",
                                          .title = "TensorRT",
                                          .aliases = kAliases,
                                          .importers = kImporters,
                                          .backends = kBackends,
                                          .find_layers = FindLayers};

}  // namespace opline::tensorrt
