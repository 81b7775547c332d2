#include "kit/runtime.h"
#include "runtimes/cuda/abi/cupti.h"

namespace opline::cuda {
namespace {

// On request, for as long as it has not been tried on a GPU.
constexpr HookInfo kHook{.name = "cuda",
                         .title = "CUDA",
                         .injection_variable = kInjectionVariable,
                         .is_on_request = true};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "cuda", .title = "CUDA", .hook = &kHook};

}  // namespace opline::cuda
