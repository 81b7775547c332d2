#include "kit/runtime.h"

namespace opline::nvtx {
namespace {

constexpr HookInfo kHook{
    .name = "nvtx", .title = "NVTX", .injection_variable = "NVTX_INJECTION64_PATH"};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "nvtx", .title = "NVTX", .hook = &kHook};

}  // namespace opline::nvtx
