// The entry point of the hooks' library.
#include <unwind.h>

#include <vector>

#include "kit/hook/environment.h"
#include "kit/hook/library.h"
#include "kit/hook/pools/attach.h"
#include "kit/hook/pools/code_names.h"
#include "runtimes/llama/hook/attach.h"
#include "runtimes/onnxruntime/hook/attach.h"
#include "runtimes/opencl/hook/attach.h"
#include "runtimes/opencv/hook/attach.h"

namespace opline::hooks {
namespace {

struct Hook {
  const char* name;
  // Shown each library, perhaps more than once, and before its constructors have run.
  void (*attach)(const Library& library);
};

constexpr std::array kRegistry = {
    Hook{"onnxruntime", ort::AttachCApi},
    Hook{"onnxruntime", ort::AttachPython},
    Hook{"opencv", opencv::AttachDnn},
    Hook{"opencv", pools::AttachOpenCv},
    Hook{"ggml", ggml::AttachGgml},
    Hook{"ggml", ggml::AttachLlama},
    Hook{"opencl", opencl::Attach},
    Hook{"openmp", pools::AttachOpenMp},
    Hook{"pthreadpool", pools::AttachPthreadpool},
};

// The host's exceptions pass through our wrappers, whose clean-ups use our own copy of the
// unwinder. That sets up its tables only when it is first used from our side.
[[gnu::constructor]] void PrepareUnwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

void AttachToNewLibraries() {
  static constinit NewLibraries libraries;
  // The program may change its environment later.
  static const auto kEnabled = [] {
    std::array<bool, kRegistry.size()> enabled{};
    for (std::size_t i = 0; i < kRegistry.size(); ++i) enabled[i] = IsEnabled(kRegistry[i].name);
    return enabled;
  }();
  std::vector<Library> found;
  libraries.ForEach([&](const Library& library) { found.push_back(library); });
  for (const Library& library : found) {
    pools::ForgetNamesIn(library);
    for (std::size_t i = 0; i < kRegistry.size(); ++i) {
      if (kEnabled[i]) kRegistry[i].attach(library);
    }
  }
}

}  // namespace
}  // namespace opline::hooks

// The preloaded library calls it, on one thread at a time.
extern "C" [[gnu::visibility("default")]] void opline_attach_hooks() {
  opline::hooks::AttachToNewLibraries();
}
