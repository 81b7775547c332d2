// OpenCV's wheels are linked statically, and export only their entry point. So wheel_hook.py asks
// each network for its own profile, and calls these functions.
#include <cstring>
#include <filesystem>

#include "kit/hook/python_script.h"
#include "kit/hook/redirect.h"
#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/bytes/without_weights.h"
#include "runtimes/opencv/hook/attach.h"
#include "runtimes/opencv/hook/network.h"
#include "runtimes/opencv/hook/wheel_hook_source.h"

namespace opline::opencv {
namespace {

constexpr const char* kWheelEntryPoint = "PyInit_cv2";

void* InitializeWheel(hook::Next<void*()> next) {
  void* module = next();
  hook::PythonApi python;
  if (module != nullptr &&
      (!python.Bind() || !hook::RunPythonScript(python, {kWheelHookSource}, module)))
    opline_warn(0, "OpenCV's Python module was not hooked: opline needs CPython with ctypes");
  return module;
}

}  // namespace

void AttachWheel(const hook::Library& library) {
  if (!hook::OffersUnhooked(library, kWheelEntryPoint)) return;
  // A distribution's module calls the shared libraries, which dnn.cc records.
  bool uses_shared = false;
  library.ForEachImport([&](void** /*slot*/, std::string_view name) {
    uses_shared = uses_shared || name.starts_with("_ZN2cv3dnn");
  });
  if (!uses_shared) hook::Redirects(library).Add<InitializeWheel>(kWheelEntryPoint);
}

#define OPLINE_FOR_PYTHON extern "C" [[gnu::visibility("default")]]

// Of a file if there is a path, and otherwise of the bytes.
OPLINE_FOR_PYTHON Source* opline_opencv_read(const char* path, const char* bytes, std::size_t size,
                                             bool is_onnx) {
  auto* source =
      new Source{path != nullptr ? std::filesystem::path(path).filename() : "(from memory)"};
  // A pipe has been read to its end, and opening it again would block.
  std::error_code ignored;
  if (!is_onnx || (path != nullptr && !std::filesystem::is_regular_file(path, ignored)))
    return source;
  const Result<std::string> file = path != nullptr ? onnx::ReadWithoutWeights(path) : std::string();
  if (!file) return source;
  Result<std::string> skeleton =
      onnx::Skeleton(path != nullptr ? std::string_view(*file) : std::string_view(bytes, size));
  if (skeleton) source->onnx = std::move(*skeleton);
  return source;
}

OPLINE_FOR_PYTHON void opline_opencv_forget(const Source* source) { delete source; }

OPLINE_FOR_PYTHON opline_id opline_opencv_add_model(const Source* source, const char* version) {
  const opline_id model = AddModel(source != nullptr ? *source : Source(), version);
  opline_set_property(model, "timer", "built-in profiler");
  return model;
}

OPLINE_FOR_PYTHON opline_id opline_opencv_add_layer(opline_id model, std::uint32_t index,
                                                    const char* name, const char* type) {
  return AddLayerOfModel(model, index, name, type);
}

// One without layers is a change of layout that OpenCV has added.
OPLINE_FOR_PYTHON opline_id opline_opencv_add_step(opline_id model, const char* name,
                                                   const char* type, const opline_id* layers,
                                                   std::size_t count) {
  const opline_step_info info{.size = sizeof(info),
                              .name = name,
                              .type = type,
                              .backend = "CPU",
                              .layers = layers,
                              .layer_count = count,
                              .flags = count == 0 ? std::uint32_t{OPLINE_STEP_INSERTED} : 0};
  return opline_add_step(model, &info);
}

// OpenCV tells only lengths, so the steps are laid end to end. `ticks` holds a double for each
// step. Returns false, and reports nothing, if they do not fit into the run.
OPLINE_FOR_PYTHON bool opline_opencv_report(opline_id model, std::int64_t begin_ns,
                                            std::int64_t end_ns, const opline_id* steps,
                                            std::size_t count, const char* ticks,
                                            double ns_per_tick) {
  std::vector<opline_timed_step> timed;
  timed.reserve(count);
  std::int64_t reached_ns = begin_ns;
  for (std::size_t i = 0; i < count; ++i) {
    double length = 0;
    std::memcpy(&length, ticks + i * sizeof(length), sizeof(length));
    length *= ns_per_tick;
    if (steps[i] == 0 || length == 0) continue;
    if (!(length > 0 && length <= static_cast<double>(end_ns - reached_ns))) return false;
    timed.push_back({steps[i], reached_ns, reached_ns + static_cast<std::int64_t>(length)});
    reached_ns = timed.back().end_ns;
  }
  opline_report_run(model, 0, 0, begin_ns, end_ns, timed.data(), timed.size());
  return true;
}

}  // namespace opline::opencv
