#include <dlfcn.h>
#include <link.h>

#include "base/files.h"
#include "base/strings.h"
#include "kit/runtime.h"

namespace opline::opencl {
namespace {

constexpr HookInfo kHook{.name = "opencl", .title = "OpenCL", .plugin_variable = "OPENCL_LAYERS"};

Diagnosis DiagnoseLoader() {
  void* loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL);
  link_map* loaded = nullptr;
  if (loader == nullptr || dlinfo(loader, RTLD_DI_LINKMAP, &loaded) != 0) {
    return {false, "the system has no libOpenCL.so.1",
            "install ocl-icd-libopencl1 and a driver, such as pocl-opencl-icd"};
  }
  const Result<Mapping> file = MapFile(loaded->l_name);
  const bool has_layers = file && Contains(file->bytes(), kHook.plugin_variable);
  return {true,
          has_layers ? "the loader takes layers"
                     : "the loader has no layers, so its functions are hooked",
          loaded->l_name};
}

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{
    .name = "opencl", .title = "OpenCL", .hook = &kHook, .diagnose = DiagnoseLoader};

}  // namespace opline::opencl
